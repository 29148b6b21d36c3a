"""DINOv2: patch tokens, the CLS token and the CLS attention, in one pass."""

import math
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from otfcbm.base.errors import InputError
from otfcbm.encoders.frozen_encoder import FrozenEncoder
from otfcbm.encoders.hub import fetch, fingerprint, full_fingerprint
from otfcbm.encoders.image import Patches
from otfcbm.encoders.pixels import IMAGENET, PixelFormat, stated_format
from otfcbm.encoders.pretrained import read_network
from otfcbm.encoders.runtime import Frozen

PATCH_SIZE = 14
MAX_GRID = 64


class _Layer(nn.Module):
    """A transformer layer, rearranged to run frozen: its constant scales join the weights."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        attention, mlp = layer.attention, layer.mlp
        self.norm1, self.norm2, self.mlp, self.out = layer.norm1, layer.norm2, mlp, attention.o_proj
        self.heads: int = attention.num_attention_heads
        _scale(attention.q_proj, torch.tensor([attention.scaling]))
        attention.k_proj.bias.data.zero_()  # The softmax cancels it.
        _scale(self.out, layer.layer_scale1.lambda1)
        _scale(mlp.fc2 if hasattr(mlp, "fc2") else mlp.down_proj, layer.layer_scale2.lambda1)
        self.qkv, parts = attention.q_proj, (attention.q_proj, attention.k_proj, attention.v_proj)
        self.qkv.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
        self.qkv.bias = nn.Parameter(torch.cat([part.bias for part in parts]))

    def forward(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """The new tokens [B, T, D], and the attention [B, heads, T, T]."""
        qkv = self.qkv(self.norm1(hidden)).reshape(*hidden.shape[:2], 3, self.heads, -1)
        # In bfloat16, plain products of contiguous heads take half the fused kernel's time.
        q, k, v = qkv.permute(2, 0, 3, 1, 4).contiguous().unbind()
        attention = (q @ k.transpose(2, 3)).softmax(-1)
        hidden = hidden + self.out((attention @ v).transpose(1, 2).reshape(hidden.shape))
        return hidden + self.mlp(self.norm2(hidden)), attention


def _scale(linear: nn.Linear, factors: Tensor) -> None:
    linear.weight.data.mul_(factors.data[:, None])
    linear.bias.data.mul_(factors.data)


class _Network(nn.Module):
    """Pixels to the patch tokens, the CLS token and the CLS attention, in a form that exports."""

    resampling: Tensor  # [n - 1, :n] takes the trained positions along one axis to n patches

    def __init__(self, folder: Path) -> None:
        super().__init__()
        network = read_network(folder)
        config = network.config
        self.stem, self.norm = network.embeddings, network.layernorm
        self.layers = nn.ModuleList(map(_Layer, network.encoder.layer))
        self.width: int = config.hidden_size
        self.has_registers: bool = config.model_type == "dinov2_with_registers"
        trained = math.isqrt(self.stem.position_embeddings.shape[1] - 1)
        self.register_buffer("resampling", _resampling(trained, antialias=self.has_registers))

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        with torch.autocast("cpu", enabled=False):  # Positions need float32.
            hidden, first = self._embedded(pixels)
        for layer in self.layers:
            hidden, attention = layer(hidden)
        hidden = self.norm(hidden)
        return hidden[:, first:], hidden[:, 0], attention[:, :, 0, first:].float().mean(1)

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


class Dino(FrozenEncoder):
    """DINOv2, with or without registers. It takes any sides that are multiples of 14 up to 896."""

    def __init__(self, model_id: str, eight_bit: bool = False) -> None:
        self._folder = fetch(model_id)
        self._format = stated_format(self._folder, IMAGENET)
        digest = fingerprint if self._format == IMAGENET else full_fingerprint
        super().__init__(f"dino-{digest(self._folder)}", eight_bit)

    def _build(self, eight_bit: bool) -> tuple[PixelFormat, Frozen]:
        build, example = partial(_Network, self._folder), torch.zeros(2, 3, 42, 56)
        key = f"dino-3-{fingerprint(self._folder)}"
        return self._format, Frozen(build, example, key, [0, 2, 3], eight_bit)

    def __call__(self, images: np.ndarray) -> Patches:
        if any(side % PATCH_SIZE for side in images.shape[1:3]):
            raise InputError(
                f"For a DINOv2, the setting 'side' must be a multiple of {PATCH_SIZE}."
            )
        return super().__call__(images)
