"""DINOv2: patch tokens, the CLS token and the CLS attention, in one pass."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.encoders.hub import fetch, fingerprint, loading, once
from otfcbm.encoders.runtime import Frozen
from otfcbm.errors import InputError

PATCH_SIZE = 14
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Patches:
    """What the encoder sees in B images of N patches, row by row."""

    tokens: Tensor  # [B, N, D]
    cls: Tensor  # [B, D]
    attention: Tensor  # [B, N], the last layer's CLS attention, averaged over heads


def normalised_pixels(images: np.ndarray) -> Tensor:
    """RGB bytes [B, height, width, 3] as the [B, 3, height, width] that DINOv2 and SAM 2 take."""
    pixels = torch.tensor(images) / 255
    pixels = (pixels - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    return pixels.permute(0, 3, 1, 2)


class _Layers(nn.Module):
    """Embedded tokens [B, T, D] to final tokens [B, T, D] and the CLS attention [B, T]."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.layers = network.encoder.layer
        self.norm = network.layernorm
        self.heads: int = network.config.num_attention_heads
        self.head_width: int = network.config.hidden_size // self.heads

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        *early, last = self.layers
        for layer in early:
            hidden = layer(hidden)
        # Only the CLS row is needed, so every layer keeps the fused attention kernel.
        normed = last.norm1(hidden)
        products = last.attention.q_proj(normed[:, :1]).float() * last.attention.k_proj(normed)
        scores = products.reshape(*hidden.shape[:2], self.heads, self.head_width).sum(-1)
        return self.norm(last(hidden)), (scores * self.head_width**-0.5).softmax(1).mean(-1)


class Dino:
    """A frozen DINOv2, with or without registers. Safe to call from several threads."""

    def __init__(self, model_id: str) -> None:
        folder = fetch(model_id)
        with loading():
            from transformers import AutoConfig, AutoModel

            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if not config.model_type.startswith("dinov2"):
                raise InputError(f"'{model_id}' is a {config.model_type} model. Name a DINOv2.")
            network = AutoModel.from_pretrained(folder, use_safetensors=True).eval()
        self.fingerprint = fingerprint(folder)
        self.width: int = config.hidden_size
        self._first_patch = 1 + getattr(config, "num_register_tokens", 0)
        self._embed = network.embeddings
        example = torch.zeros(2, 17, self.width)
        self.layers = Frozen(_Layers(network), example, f"dino-1-{self.fingerprint}", [0, 1])

    @torch.no_grad()
    def __call__(self, images: np.ndarray) -> Patches:
        """Encode RGB bytes [B, height, width, 3], whose sides are multiples of 14."""
        hidden, attention = self.layers(self._embed(normalised_pixels(images)))
        first = self._first_patch
        return Patches(hidden[:, first:], hidden[:, 0], attention[:, first:])


@once
def shared_dino(model_id: str) -> Dino:
    """The one copy of an encoder that all models in this process use."""
    return Dino(model_id)
