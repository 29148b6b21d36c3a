"""Boxes: (x0, y0, x1, y1) as fractions of an upright image."""

from collections.abc import Mapping, Sequence, Set

import cv2
import numpy as np
from PIL import Image

from otfcbm.base.errors import InputError

Box = tuple[float, float, float, float]
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


def checked_box(box: Sequence[float]) -> Box:
    try:
        if isinstance(box, str | bytes | Set | Mapping):
            raise TypeError("These can be unpacked, but not into edges.")
        x0, y0, x1, y1 = (float(edge) for edge in box)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"A box is four numbers (x0, y0, x1, y1), not {box!r}.") from error
    if not all(0 <= edge <= 1 for edge in (x0, y0, x1, y1)):
        raise InputError(
            f"The box {(x0, y0, x1, y1)} leaves the image. Give its edges as fractions of the "
            f"width and height, between 0 and 1."
        )
    if x1 <= x0 or y1 <= y0:
        raise InputError(f"The box {(x0, y0, x1, y1)} is empty. It needs x0 < x1 and y0 < y1.")
    return x0, y0, x1, y1


def clipped(edges: Sequence[float] | np.ndarray) -> Box:
    x0, y0, x1, y1 = (min(1.0, max(0.0, float(edge))) for edge in edges)
    return x0, y0, x1, y1


def crop(image: np.ndarray, box: Box, size: tuple[int, int]) -> np.ndarray:
    """The box stretched to a width and height. Nothing is cut off, so a patch grid spans it."""
    height, width = image.shape[:2]
    edges = (box[0] * width, box[1] * height, box[2] * width, box[3] * height)
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC, edges))


def pixel_bounds(box: Box, shape: tuple[int, ...]) -> tuple[slice, slice]:
    """The rows and columns that a box covers in an image of this shape: at least one of each."""
    height, width = shape[:2]
    top, left = min(round(box[1] * height), height - 1), min(round(box[0] * width), width - 1)
    return (
        slice(top, max(top + 1, round(box[3] * height))),
        slice(left, max(left + 1, round(box[2] * width))),
    )


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def grown(box: Box, margin: float) -> Box:
    """The box with a share of its width and height added on each side, kept inside the image."""
    across, down = margin * (box[2] - box[0]), margin * (box[3] - box[1])
    return clipped((box[0] - across, box[1] - down, box[2] + across, box[3] + down))


def to_window(points: Sequence[float] | np.ndarray, window: Box) -> np.ndarray:
    """Points or box edges [..., 2] in fractions of the image, as fractions of a window on it."""
    return (np.reshape(points, (-1, 2)) - window[:2]) / np.subtract(window[2:], window[:2])


def from_window(box: Box, window: Box) -> Box:
    corners = np.reshape(box, (2, 2)) * np.subtract(window[2:], window[:2]) + window[:2]
    return clipped(corners.ravel())


def snapped(box: Box, shape: tuple[int, ...]) -> Box:
    """The box moved to whole pixels of an image of this shape."""
    rows, columns = pixel_bounds(box, shape)
    height, width = shape[:2]
    return columns.start / width, rows.start / height, columns.stop / width, rows.stop / height


def grid_to_pixels(grid: np.ndarray, box: Box, shape: tuple[int, ...], fill: float) -> np.ndarray:
    """Values on a patch grid that spans the box, for every pixel of the image."""
    rows, columns = pixel_bounds(box, shape)
    size = (columns.stop - columns.start, rows.stop - rows.start)
    pixels = np.full(shape[:2], fill, np.float32)
    values = grid.astype(np.float32)
    pixels[rows, columns] = cv2.resize(values, size, interpolation=cv2.INTER_NEAREST_EXACT)
    return pixels
