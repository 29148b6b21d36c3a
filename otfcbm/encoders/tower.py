"""An image network as its own library runs it, which can be frozen or trained."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.encoders.frozen_encoder import FrozenEncoder
from otfcbm.encoders.hub import full_fingerprint
from otfcbm.encoders.pixels import PixelFormat
from otfcbm.encoders.runtime import Frozen


class Tower(nn.Module):
    """From prepared pixels to the fields of `Patches`."""

    pixel_format: PixelFormat

    def save_pretrained(self, folder: Path) -> None:
        raise NotImplementedError


class FrozenTower(FrozenEncoder):
    """Runs at the one size that the tower was trained at, whatever size it is given."""

    def __init__(self, folder: Path, read: Callable[[Path], Tower], eight_bit: bool) -> None:
        self._folder, self._read = folder, read
        super().__init__(f"tower-1-{full_fingerprint(folder)}", eight_bit)

    def _build(self, eight_bit: bool) -> tuple[PixelFormat, Frozen]:
        tower = self._read(self._folder)
        example = tower.pixel_format.prepare(np.zeros((1, 1, 1, 3), np.uint8))
        network = Frozen(lambda: tower, example, self._name, [], eight_bit, repack=False)
        return tower.pixel_format, network


class TrainableEncoder(nn.Module):
    """From RGB bytes [B, side, side, 3] to the summary [B, D] that the frozen encoder gives."""

    def __init__(self, tower: Tower) -> None:
        super().__init__()
        self.tower = tower.requires_grad_(True)
        self.eval()

    def forward(self, images: np.ndarray | Tensor) -> Tensor:
        pixels = self.tower.pixel_format.prepare(images).to(next(self.parameters()).device)
        summary: Tensor = self.tower(pixels)[1]
        return summary

    def train(self, mode: bool = True) -> "TrainableEncoder":
        """Batch norms keep their statistics, which small batches would only make worse."""
        super().train(mode)
        for part in self.modules():
            if isinstance(part, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
                part.eval()
        return self

    def save_pretrained(self, folder: str | Path) -> None:
        """Write a folder that `image_encoder` can load."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.tower.save_pretrained(Path(folder))
