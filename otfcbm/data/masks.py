"""Masks and boxes as points, and the ways in which people paint a mask."""

from pathlib import Path

import cv2
import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.images import read_image

MAX_POINTS = 200
BOX_GRID = (14, 14)
ASPECT_TOLERANCE = 0.03
CURE = "Paint the part in white on black, or in any colour on a transparent layer."


def mask_points(part: int, mask: np.ndarray) -> np.ndarray:
    """[n, 3] points spread over a bool mask that spans the image."""
    pixels = np.argwhere(mask)[:, ::-1]
    chosen = np.random.default_rng(0).permutation(len(pixels))[:MAX_POINTS]
    return np.insert((pixels[chosen] + 0.5) / mask.shape[::-1], 0, part, axis=1)


def box_points(part: int, box: Box) -> np.ndarray:
    """[n, 3] points spread over a box, or one if it has no extent."""
    extent = (box[2] - box[0], box[3] - box[1])
    inside = mask_points(part, np.ones(BOX_GRID if any(extent) else (1, 1), bool))
    return inside * (1, *extent) + (0, *box[:2])


def read_mask(path: Path, photo_size: tuple[int, int]) -> np.ndarray:
    """The painted pixels, as bools. A file that leaves doubt about which they are is refused."""
    on_black = read_image(path, backdrop=(0, 0, 0))
    height, width = on_black.shape[:2]
    stretch = width * photo_size[1] / (height * photo_size[0])
    if abs(stretch - 1) > ASPECT_TOLERANCE + 1 / min(width, height):
        raise InputError(
            f"'{path.name}' has another shape than its {photo_size[0]} x {photo_size[1]} image. "
            f"A mask spans the whole upright image."
        )
    opacity = 255 - (read_image(path).astype(int) - on_black).max(2)
    if opacity.min() <= opacity.max() / 2:
        return opacity > opacity.max() / 2
    return _bright_part(on_black, path.name)


def _bright_part(pixels: np.ndarray, name: str) -> np.ndarray:
    """Halfway to the brightest value, so that soft edges and JPEG's specks do not count."""
    level = pixels.max(2)
    top = int(level.max())
    painted = level > top / 2
    if not top or pixels.min() == top:
        return painted
    if level.min() > top / 4:
        raise InputError(f"'{name}' has no black, so its background is a guess. {CURE}")
    hues = (pixels > top / 2) @ np.array([1, 2, 4])
    colours = sum(_has_area(hues == hue) for hue in range(1, 8))
    if colours > 1 or _has_area((level > 0.2 * top) & (level < 0.8 * top)):
        raise InputError(f"'{name}' has several shades, and a mask shows one part. {CURE}")
    border = np.concatenate([painted[0], painted[-1], painted[:, 0], painted[:, -1]])
    if border.mean() > 0.6:
        raise InputError(
            f"'{name}' is bright along most of its edge, so the part may be the dark area or the "
            f"bright one. Paint it on a transparent layer."
        )
    return painted


def _has_area(pixels: np.ndarray) -> bool:
    """Whether they are more than an outline."""
    side = max(3, min(pixels.shape) // 25)
    return bool(
        cv2.erode(pixels.astype(np.uint8), np.ones((side, side), np.uint8), borderValue=0).any()
    )
