"""Sentence embeddings, for models that read text."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from otfcbm.encoders.hub import fetch, once
from otfcbm.encoders.precision import default_device
from otfcbm.encoders.pretrained import read_network, read_tokenizer

MAX_TOKENS = 256


class SentenceEncoder(nn.Module):
    """The mean of a transformer's tokens, as sentence-transformers models are trained to give."""

    def __init__(self, model_id: str) -> None:
        super().__init__()
        folder = fetch(model_id)
        self.network, self.tokenizer = read_network(folder), read_tokenizer(folder)
        self.eval().requires_grad_(False).to(default_device())

    def forward(self, texts: Sequence[str]) -> Tensor:
        """Unit-length embeddings [B, T]. Words past the first 256 tokens are not read."""
        tokens = self.tokenizer(
            list(texts), padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt"
        ).to(self.network.device)
        hidden = self.network(**tokens).last_hidden_state
        return normalize(torch.einsum("bn,bnt->bt", tokens["attention_mask"].float(), hidden)).cpu()

    def save_pretrained(self, folder: Path) -> None:
        self.network.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)


@once
def shared_sentence_encoder(model_id: str) -> SentenceEncoder:
    return SentenceEncoder(model_id)
