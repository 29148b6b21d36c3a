"""Finding the subject of a photo with a small DINOv2, at a quarter of the main encoder's cost."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from otfcbm.data.boxes import WHOLE, Box, area, clipped, crop, from_window, grown, pixel_bounds
from otfcbm.encoders.dino import PATCH_SIZE
from otfcbm.encoders.loading import image_encoder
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
PHOTO_EDGE = 0.6


@dataclass(frozen=True, eq=False)
class Subject:
    box: Box
    centre: tuple[float, float]  # a point well inside it, which the box's middle may not be
    blob: np.ndarray  # bool, its rough shape on a grid that spans the box


def box_of(subject: Subject | None) -> Box:
    return subject.box if subject else WHOLE


def is_blank(image: np.ndarray, window: Box = WHOLE) -> bool:
    return bool(np.ptp(crop(image, window, (64, 64)), axis=(0, 1)).max() <= FLAT_RANGE)


def find_subject(image: np.ndarray, window: Box = WHOLE) -> Subject | None:
    """The subject in a window of RGB bytes, or None if the window is blank.

    A subject that covers only a few patches is looked at again, closer.
    """
    if is_blank(image, window):
        return None
    window = from_window(_inside_margins(image[pixel_bounds(window, image.shape)]), window)
    for _ in range(MAX_LOOKS):
        seen = _look(image, window)
        centre = from_window(seen.centre * 2, window)[:2]
        subject = Subject(from_window(seen.box, window), centre, seen.blob)
        if area(seen.box) >= ZOOM_BELOW:
            break
        window = grown(subject.box, ZOOM_MARGIN)
    return subject


def _inside_margins(image: np.ndarray) -> Box:
    """The picture within plain margins, which would otherwise look like the subject itself.

    A cut-out keeps its margins, since they are its background.
    """
    corner = image[0, 0].astype(int)
    drawn = cv2.inRange(image, corner - 2 * FLAT_RANGE, corner + 2 * FLAT_RANGE) == 0
    if not drawn.any():
        return WHOLE
    # JPEG leaves specks beside an edge, so a line of the picture must be a tenth as full as any.
    rows, columns = (np.flatnonzero(n >= n.max() / 10) for n in (drawn.sum(1), drawn.sum(0)))
    picture = drawn[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    inset = min(picture.shape) // 30
    edges = (picture[inset], picture[-1 - inset], picture[:, inset], picture[:, -1 - inset])
    if np.concatenate(edges).mean() < PHOTO_EDGE:
        return WHOLE
    bounds = np.array([columns[0], rows[0], columns[-1] + 1, rows[-1] + 1])
    return clipped(bounds / np.tile(drawn.shape[::-1], 2))


def _look(image: np.ndarray, window: Box) -> Subject:
    """The most attended salient blob, in fractions of the window."""
    height, width = image[pixel_bounds(window, image.shape)].shape[:2]
    stretch = min(2.0, max(0.5, math.sqrt(width / height)))
    rows, columns = round(GRID / stretch), round(GRID * stretch)
    pixels = crop(image, window, (columns * PATCH_SIZE, rows * PATCH_SIZE))
    patches = image_encoder(FINDER)(pixels[None])
    salient, attention = (
        cv2.resize(values.reshape(rows, columns).numpy(), None, fx=UPSAMPLING, fy=UPSAMPLING)
        for values in (saliency(patches.tokens[0], patches.attention[0]), patches.attention[0])
    )
    count, blobs, bounds, _ = cv2.connectedComponentsWithStats(
        (salient > THRESHOLD).astype(np.uint8)
    )
    if count < 2:
        return Subject(WHOLE, (0.5, 0.5), np.ones((1, 1), bool))
    best = 1 + np.bincount(blobs.ravel(), attention.ravel())[1:].argmax()
    left, top, across, down = bounds[best, :4] / UPSAMPLING
    edges, limits = np.array([left, top, left + across, top + down]), np.array([columns, rows] * 2)
    trim = min(TRIM, across / 4, down / 4) * np.array([1, 1, -1, -1])
    box = clipped(np.where((edges > 0) & (edges < limits), edges + trim, edges) / limits)
    blob = blobs == best
    core = np.pad(blob & (salient >= np.median(salient[blob])), 1)
    depth = cv2.distanceTransform(core.astype(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]
    y, x = divmod(int(depth.argmax()), depth.shape[1])
    centre = ((x + 0.5) / depth.shape[1], (y + 0.5) / depth.shape[0])
    return Subject(box, centre, blob[pixel_bounds(box, blob.shape)])
