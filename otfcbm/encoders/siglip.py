"""CLIP and SigLIP: embeddings of concept names."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from otfcbm.base.errors import InputError
from otfcbm.base.progress import chunks
from otfcbm.encoders.hub import fetch
from otfcbm.encoders.precision import default_device
from otfcbm.encoders.pretrained import kind_of, read_network, read_tokenizer

FAMILIES = ("clip", "siglip", "siglip2")


def load_contrastive(model_id: str) -> Any:
    return read_network(_contrastive_folder(model_id))


def _contrastive_folder(model_id: str) -> Path:
    folder = fetch(model_id)
    if (kind := kind_of(folder)) not in FAMILIES:
        raise InputError(f"'{model_id}' is a {kind} model. Name a CLIP or SigLIP model.")
    return folder


class PhraseEncoder:
    """Only the tokenizer stays in memory: the weights are large, quick to map and seldom used."""

    def __init__(self, model_id: str) -> None:
        self.model_id = model_id
        self.tokenizer = read_tokenizer(_contrastive_folder(model_id))

    @torch.no_grad()
    def __call__(self, phrases: Sequence[str]) -> Tensor:
        """Unit-length embeddings [M, T]."""
        network = load_contrastive(self.model_id)
        network.vision_model = None
        config = network.to(default_device()).config
        embeddings = []
        for chunk in chunks(phrases, 32):
            # SigLIP reads its last position: it needs lower case, full padding and no mask.
            tokens = self.tokenizer(
                [phrase.lower() for phrase in chunk],
                padding="longest" if config.model_type == "clip" else "max_length",
                max_length=config.text_config.max_position_embeddings,
                truncation=True,
                return_tensors="pt",
            )["input_ids"].to(network.device)
            embeddings.append(network.get_text_features(input_ids=tokens).pooler_output)
        return normalize(torch.cat(embeddings).float().cpu(), dim=-1)
