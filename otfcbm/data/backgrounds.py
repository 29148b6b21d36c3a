"""Putting a subject on another background."""

from numbers import Integral
from typing import Literal, get_args

import cv2
import numpy as np
from PIL import Image, ImageColor, ImageOps

from otfcbm.base.errors import InputError
from otfcbm.data.images import ImageSource, check_size, read_image

Fill = Literal["noise", "colour", "blur", "picture"]
NOISE_CELLS = 320
BLUR_CELLS = 48


def swap_background(
    image: ImageSource,
    mask: np.ndarray,
    fill: Fill = "noise",
    *,
    colour: str = "#808080",
    picture: ImageSource | None = None,
    seed: int = 0,
) -> np.ndarray:
    """RGB bytes with everything outside the mask replaced. The subject's pixels do not change.

    Args:
        image: RGB bytes, such as `e.image`.
        mask: The subject, from `model.segment`.
        fill: "noise", "colour", "blur" or "picture".
        colour: For "colour".
        picture: For "picture": any image.
        seed: For "noise".

    Example:
        moved = otfcbm.swap_background(e.image, model.segment(e.image), "blur")
    """
    image, mask = _pixels(image), _checked_mask(mask)
    if not isinstance(fill, str) or fill not in get_args(Fill):
        raise InputError(f"The background must be noise, colour, blur or picture, not {fill!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number from 0 up, not {seed!r}.")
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
    elif picture is not None:
        backdrop = np.array(ImageOps.fit(Image.fromarray(read_image(picture)), size))
    else:
        raise InputError("A picture as the background needs `picture=`.")
    return cv2.copyTo(image, mask.astype(np.uint8), backdrop)


def _pixels(image: ImageSource) -> np.ndarray:
    """RGB bytes keep their size, so that a mask made for them fits."""
    if isinstance(image, np.ndarray) and image.dtype == np.uint8 and image.shape[2:] == (3,):
        check_size(image.shape[1], image.shape[0], "The image")
        return image
    return read_image(image)


def _checked_mask(mask: np.ndarray) -> np.ndarray:
    if not isinstance(mask, np.ndarray) or mask.dtype.kind not in "biuf":
        given = f"{mask.dtype} values" if isinstance(mask, np.ndarray) else type(mask).__name__
        raise InputError(f"A mask is an array of bools, as `model.segment` gives, not {given}.")
    if mask.dtype.kind == "f" and not np.isin(mask, (0, 1, 255)).all():
        raise InputError("The mask has values between 0 and 1. Choose a threshold: mask > 0.5.")
    return mask.astype(bool, copy=False)


def parse_colour(colour: str) -> tuple[int, ...]:
    try:
        return ImageColor.getrgb(colour)[:3]
    except (ValueError, TypeError, AttributeError) as error:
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
