"""Finding the subject of a photo with a small DINOv2, at a quarter of the main encoder's cost."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from otfcbm.data.boxes import WHOLE, Box, area, clipped, crop, from_window, grown, pixel_bounds
from otfcbm.encoders.dino import PATCH_SIZE, shared_dino
from otfcbm.method.subject import saliency

FINDER = "facebook/dinov2-with-registers-small"
GRID = 16
THRESHOLD = 0.55
UPSAMPLING = 4
TRIM = 0.2  # in patches: saliency spills a little past the subject's edge
ZOOM_BELOW = 0.2
ZOOM_MARGIN = 0.2
MAX_LOOKS = 3
FLAT_RANGE = 4


@dataclass(frozen=True)
class Subject:
    box: Box
    centre: tuple[float, float]  # a point well inside it, which the box's middle may not be


def find_subject(image: np.ndarray, window: Box = WHOLE) -> Subject | None:
    """The subject in a window of RGB bytes, or None if the window is blank.

    A subject that covers only a few patches is looked at again, closer.
    """
    if np.ptp(crop(image, window, (64, 64)), axis=(0, 1)).max() <= FLAT_RANGE:
        return None
    for _ in range(MAX_LOOKS):
        seen = _look(image, window)
        subject = Subject(from_window(seen.box, window), from_window(seen.centre * 2, window)[:2])
        if area(seen.box) >= ZOOM_BELOW:
            break
        window = grown(subject.box, ZOOM_MARGIN)
    return subject


def _look(image: np.ndarray, window: Box) -> Subject:
    """The most attended salient blob, in fractions of the window."""
    height, width = image[pixel_bounds(window, image.shape)].shape[:2]
    stretch = min(2.0, max(0.5, math.sqrt(width / height)))
    rows, columns = round(GRID / stretch), round(GRID * stretch)
    pixels = crop(image, window, (columns * PATCH_SIZE, rows * PATCH_SIZE))
    patches = shared_dino(FINDER)(pixels[None])
    salient, attention = (
        cv2.resize(values.reshape(rows, columns).numpy(), None, fx=UPSAMPLING, fy=UPSAMPLING)
        for values in (saliency(patches.tokens[0], patches.attention[0]), patches.attention[0])
    )
    count, blobs, bounds, _ = cv2.connectedComponentsWithStats(
        (salient > THRESHOLD).astype(np.uint8)
    )
    if count < 2:
        return Subject(WHOLE, (0.5, 0.5))
    best = 1 + np.bincount(blobs.ravel(), attention.ravel())[1:].argmax()
    left, top, across, down = bounds[best, :4] / UPSAMPLING
    edges, limits = np.array([left, top, left + across, top + down]), np.array([columns, rows] * 2)
    trim = min(TRIM, across / 4, down / 4) * np.array([1, 1, -1, -1])
    box = clipped(np.where((edges > 0) & (edges < limits), edges + trim, edges) / limits)
    core = np.pad((blobs == best) & (salient >= np.median(salient[blobs == best])), 1)
    depth = cv2.distanceTransform(core.astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    return Subject(box, ((x + 0.5) / depth.shape[1], (y + 0.5) / depth.shape[0]))
