"""The image networks of DINOv2, CLIP and SigLIP, as transformers runs them."""

import math
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from otfcbm.encoders.hub import loading
from otfcbm.encoders.pixels import CLIP, IMAGENET, SIGLIP, stated_format
from otfcbm.encoders.pretrained import read_network
from otfcbm.encoders.prior import likeness_prior
from otfcbm.encoders.tower import Tower


class _TransformersTower(Tower):
    network: Any

    def save_pretrained(self, folder: Path) -> None:
        with loading():
            self.network.save_pretrained(folder)
        self.pixel_format.save(folder)


class DinoTower(_TransformersTower):
    """For training. A frozen DINOv2 runs faster as `Dino`."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = read_network(folder, attn_implementation="eager")
        self.pixel_format = stated_format(folder, IMAGENET)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.network(pixels, output_attentions=True)
        first = 1 + getattr(self.network.config, "num_register_tokens", 0)
        return _with_cls(output.last_hidden_state, output.attentions[-1], first)


class ClipTower(_TransformersTower):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = read_network(folder, "CLIPVisionModel", attn_implementation="eager")
        self.pixel_format = stated_format(folder, CLIP, self.network.config.image_size)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        output = self.network(pixels, output_attentions=True)
        hidden = self.network.post_layernorm(output.last_hidden_state)
        return _with_cls(hidden, output.attentions[-1], 1)


class SiglipTower(_TransformersTower):
    """SigLIP 1, and the SigLIP 2 models of one size."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = read_network(folder, "SiglipVisionModel")
        side, patch = self.network.config.image_size, self.network.config.patch_size
        # Whole patches only: at 384 pixels, patches of 14 would miss two edges.
        self.pixel_format = stated_format(folder, SIGLIP, side - side % patch)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return _without_cls(self.network(pixels))


class NaflexTower(_TransformersTower):
    """The SigLIP 2 models of any shape, which take an image already cut into patches."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.network = read_network(folder, "Siglip2VisionModel")
        self.grid: int = math.isqrt(self.network.config.num_patches)
        self.patch: int = self.network.config.patch_size
        self.pixel_format = stated_format(folder, SIGLIP, self.grid * self.patch)

    def forward(self, pixels: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        cut = pixels.reshape(-1, 3, self.grid, self.patch, self.grid, self.patch)
        patches = cut.permute(0, 2, 4, 3, 5, 1).reshape(-1, self.grid**2, 3 * self.patch**2)
        shapes = torch.full((pixels.shape[0], 2), self.grid, device=pixels.device)
        return _without_cls(self.network(patches, None, shapes))


def _with_cls(hidden: Tensor, attention: Tensor, first: int) -> tuple[Tensor, Tensor, Tensor]:
    return hidden[:, first:], hidden[:, 0], attention[:, :, 0, first:].float().mean(1)


def _without_cls(output: Any) -> tuple[Tensor, Tensor, Tensor]:
    tokens = output.last_hidden_state
    summary = tokens.mean(1) if output.pooler_output is None else output.pooler_output
    return tokens, summary, likeness_prior(tokens)
