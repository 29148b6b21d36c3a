"""From RGB bytes to the pixels that an encoder was trained on."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate

from otfcbm.encoders.pretrained import read_json

PREPROCESSOR, PROCESSOR = "preprocessor_config.json", "processor_config.json"


@dataclass(frozen=True)
class PixelFormat:
    mean: tuple[float, ...]
    std: tuple[float, ...]
    side: int | None = None  # None for an encoder that takes any size

    def prepare(self, images: np.ndarray | Tensor) -> Tensor:
        """RGB bytes [B, height, width, 3] as [B, 3, height, width]. Nothing is cropped."""
        pixels = (images if isinstance(images, Tensor) else torch.tensor(images)) / 255
        pixels = (pixels - pixels.new_tensor(self.mean)) / pixels.new_tensor(self.std)
        pixels = pixels.permute(0, 3, 1, 2)
        if self.side is not None and pixels.shape[2:] != (self.side, self.side):
            pixels = interpolate(pixels, size=self.side, mode="bicubic", antialias=True)
        return pixels.contiguous()

    def save(self, folder: Path) -> None:
        stated = {"image_mean": self.mean, "image_std": self.std}
        (folder / PREPROCESSOR).write_text(json.dumps(stated))


IMAGENET = PixelFormat((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
CLIP = PixelFormat((0.48145466, 0.4578275, 0.40821073), (0.26862954, 0.26130258, 0.27577711))
SIGLIP = PixelFormat((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))


def stated_format(folder: Path, usual: PixelFormat, side: int | None = None) -> PixelFormat:
    """The normalisation that a transformers model's folder states, else its family's usual one."""
    stated = read_json(folder, PREPROCESSOR) if (folder / PREPROCESSOR).exists() else {}
    if (folder / PROCESSOR).exists():
        stated = read_json(folder, PROCESSOR).get("image_processor", stated)
    mean, std = stated.get("image_mean") or usual.mean, stated.get("image_std") or usual.std
    if stated.get("do_normalize") is False:
        mean, std = 0.0, 1.0
    return PixelFormat(_per_channel(mean), _per_channel(std), side)


def _per_channel(values: float | tuple[float, ...]) -> tuple[float, ...]:
    return tuple(np.broadcast_to(values, 3).tolist())
