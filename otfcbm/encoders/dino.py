"""DINOv2: patch tokens, the CLS token and the CLS attention, in one pass."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from otfcbm.encoders.hub import fetch, fingerprint, loading, once
from otfcbm.encoders.runtime import Frozen
from otfcbm.errors import InputError

PATCH_SIZE = 14
MAX_GRID = 64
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


class _Network(nn.Module):
    """Pixels to the patch tokens, the CLS token and the CLS attention, in a form that exports."""

    resampling: Tensor  # [n - 1, :n] takes the trained positions along one axis to n patches

    def __init__(self, model_id: str) -> None:
        super().__init__()
        folder = fetch(model_id)
        with loading():
            from transformers import AutoConfig, AutoModel

            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
            if config.model_type not in ("dinov2", "dinov2_with_registers"):
                raise InputError(f"'{model_id}' is a {config.model_type} model. Name a DINOv2.")
            network = AutoModel.from_pretrained(folder, use_safetensors=True)
        self.stem, self.norm = network.embeddings, network.layernorm
        self.layers = network.encoder.layer
        self.heads: int = config.num_attention_heads
        self.width: int = config.hidden_size
        self.has_registers: bool = config.model_type == "dinov2_with_registers"
        trained = math.isqrt(self.stem.position_embeddings.shape[1] - 1)
        self.register_buffer("resampling", _resampling(trained, antialias=self.has_registers))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", enabled=False):  # Positions need float32.
            hidden, first = self._embedded(pixels)
        *early, last = self.layers
        for layer in early:
            hidden = layer(hidden)
        # Only the CLS row is needed, so every layer keeps the fused attention kernel.
        normed, head_width = last.norm1(hidden), self.width // self.heads
        products = last.attention.q_proj(normed[:, :1]).float() * last.attention.k_proj(normed)
        scores = products.reshape(*hidden.shape[:2], self.heads, head_width).sum(-1)
        attention = (scores * head_width**-0.5).softmax(1).mean(-1)
        hidden = self.norm(last(hidden))
        return hidden[:, first:], hidden[:, 0], attention[:, first:]

    def _embedded(self, pixels: Tensor) -> tuple[Tensor, int]:
        """The tokens [B, T, D], and how many come before the patches."""
        stem, positions = self.stem, self.stem.position_embeddings
        patches = stem.patch_embeddings.projection(pixels).permute(0, 2, 3, 1)
        down, across = (self.resampling[n - 1, :n] for n in patches.shape[1:3])
        grid = (down @ positions[0, 1:].reshape(down.shape[1], -1)).reshape(
            -1, down.shape[1], self.width
        )
        leading = stem.cls_token + positions[:, :1]
        if self.has_registers:
            leading = torch.cat([leading, stem.register_tokens], 1)
        patches = (patches + across @ grid).reshape(patches.shape[0], -1, self.width)
        return torch.cat([leading.expand(patches.shape[0], -1, -1), patches], 1), leading.shape[1]


def _resampling(trained: int, antialias: bool) -> Tensor:
    """Bicubic resizing as matrices, because antialiased resizing does not export."""
    matrices, identity = torch.zeros(MAX_GRID, MAX_GRID, trained), torch.eye(trained)[None, None]
    for n in range(1, MAX_GRID + 1):
        matrices[n - 1, :n] = interpolate(
            identity, (n, trained), mode="bicubic", antialias=antialias
        )
    return matrices


class Dino:
    """A frozen DINOv2, with or without registers. Safe to call from several threads."""

    def __init__(self, model_id: str) -> None:
        example, key = torch.zeros(2, 3, 42, 56), f"dino-2-{fingerprint(fetch(model_id))}"
        self.network = Frozen(partial(_Network, model_id), example, key, [0, 2, 3])

    def __call__(self, images: np.ndarray) -> Patches:
        """Encode RGB bytes [B, height, width, 3], whose sides are multiples of 14 up to 896."""
        return Patches(*self.network(normalised_pixels(images).contiguous()))


@once
def shared_dino(model_id: str) -> Dino:
    """The one copy of an encoder that all models in this process use."""
    return Dino(model_id)
