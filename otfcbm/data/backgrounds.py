"""Putting a subject on another background."""

from typing import Literal

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from otfcbm.base.errors import InputError
from otfcbm.data.images import ImageSource, read_image

Fill = Literal["noise", "colour", "blur", "picture"]
NOISE_CELLS = 320
BLUR_CELLS = 48


def swap_background(
    image: np.ndarray,
    mask: np.ndarray,
    fill: Fill = "noise",
    *,
    colour: str = "#808080",
    picture: ImageSource | None = None,
    seed: int = 0,
) -> np.ndarray:
    """RGB bytes with everything outside the mask replaced. The subject's pixels do not change."""
    if mask.shape != image.shape[:2]:
        raise InputError(
            f"The mask is {mask.shape}, but the image is {image.shape[:2]}. Use `e.image`, whose "
            f"size `model.segment` matches."
        )
    size = (image.shape[1], image.shape[0])
    if fill == "noise":
        backdrop = noise(size, seed)
    elif fill == "colour":
        backdrop = np.array(Image.new("RGB", size, parse_colour(colour)))
    elif fill == "blur":
        backdrop = _blurred(image, mask)
    elif fill == "picture" and picture is not None:
        backdrop = np.array(ImageOps.fit(Image.fromarray(read_image(picture)), size))
    else:
        raise InputError("The background must be noise, colour, blur, or picture with a picture.")
    return cv2.copyTo(image, mask.astype(np.uint8), backdrop)


def parse_colour(colour: str) -> tuple[int, ...]:
    try:
        return ImageColor.getrgb(colour)[:3]
    except ValueError as error:
        raise InputError(f"'{colour}' is not a colour. Write one like #3a7bd5.") from error


def _cells(size: tuple[int, int], count: int) -> tuple[int, int]:
    scale = min(1.0, count / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def noise(size: tuple[int, int], seed: int, cells: int = NOISE_CELLS) -> np.ndarray:
    """Noise around a random colour, coarse enough not to average to grey at the encoder's size."""
    random = np.random.default_rng(seed)
    dots = random.uniform(0, 255, 3) + random.normal(0, 70, (*_cells(size, cells)[::-1], 3))
    return cv2.resize(dots.clip(0, 255).astype(np.uint8), size, interpolation=cv2.INTER_NEAREST)


def _blurred(image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """The background's own colours, with the subject's left out so that it casts no halo."""
    size, outside = (image.shape[1], image.shape[0]), (~mask.astype(bool)).astype(np.uint8)
    colours, weights = (
        cv2.GaussianBlur(
            cv2.resize(layer, _cells(size, BLUR_CELLS), interpolation=cv2.INTER_AREA), (0, 0), 1.5
        )
        for layer in ((image * outside[..., None]).astype(np.float32), outside.astype(np.float32))
    )
    small = colours / np.maximum(weights, 1e-4)[..., None]
    return cv2.resize(small.clip(0, 255).round().astype(np.uint8), size)
