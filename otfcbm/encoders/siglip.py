"""CLIP and SigLIP: embeddings of concept names."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from otfcbm.base.errors import InputError
from otfcbm.base.progress import chunks
from otfcbm.encoders.hub import fetch, loading
from otfcbm.encoders.precision import default_device

FAMILIES = ("clip", "siglip", "siglip2")


def load_contrastive(model_id: str) -> Any:
    folder = fetch(model_id)
    with loading():
        from transformers import AutoConfig, AutoModel

        kind = AutoConfig.from_pretrained(folder, trust_remote_code=False).model_type
        if kind not in FAMILIES:
            raise InputError(f"'{model_id}' is a {kind} model. Name a CLIP or SigLIP model.")
        return AutoModel.from_pretrained(folder, use_safetensors=True).eval()


class PhraseEncoder:
    """Only the tokenizer stays in memory: the weights are large, quick to map and seldom used."""

    def __init__(self, model_id: str) -> None:
        self.model_id = model_id
        load_contrastive(model_id)  # So that another kind of model gets a clear error.
        with loading():
            from transformers import AutoTokenizer

            self.tokenizer = AutoTokenizer.from_pretrained(fetch(model_id), trust_remote_code=False)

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
