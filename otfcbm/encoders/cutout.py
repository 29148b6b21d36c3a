"""A photo's subject mask, found with no help and refined by clicks."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from otfcbm.data.boxes import WHOLE, Box, grown, pixel_bounds, snapped, to_window
from otfcbm.encoders.sam import Decode, Sam

CONTEXT = 0.5
SPECK_SHARE = 0.02
WHOLE_PHOTO_SHARE = 0.99


class Click(NamedTuple):
    """A point as fractions of the photo, to keep in the mask or to cut from it."""

    x: float
    y: float
    keep: bool


class Cutout:
    """SAM encodes the subject's surroundings once; each click then costs only its decoder.

    Looking at the surroundings rather than the whole photo keeps a small subject's outline sharp.
    """

    def __init__(self, sam: Sam, image: np.ndarray, box: Box | None) -> None:
        self._sam, self._image, self._box = sam, image, box
        self._decoders: dict[Box, Decode] = {}

    def mask(self, clicks: Sequence[Click] = ()) -> np.ndarray:
        """A bool mask the size of the photo, empty if there is no subject."""
        mask = np.zeros(self._image.shape[:2], bool)
        kept = np.reshape([click[:2] for click in clicks if click.keep], (-1, 2))
        if self._box is None and not len(kept):
            return mask
        window, corners = WHOLE, None
        if self._box is not None:
            # SAM seldom leaves its box, so the box grows to take in what was added.
            extent = np.vstack([np.reshape(self._box, (2, 2)), kept - 0.01, kept + 0.01]).clip(0, 1)
            near = snapped(grown(self._box, CONTEXT), mask.shape)
            window = near if _contains(near, extent).all() else WHOLE
            corners = to_window(np.stack([extent.min(0), extent.max(0)]), window)
        bounds = pixel_bounds(window, mask.shape)
        if window not in self._decoders:
            self._decoders[window] = self._sam(self._image[bounds])

        prompts = np.reshape(clicks, (-1, 3))
        prompts = prompts[_contains(window, prompts[:, :2])]
        logits = self._decoders[window](
            corners, to_window(prompts[:, :2], window), prompts[:, 2].astype(int)
        )
        mask[bounds] = _without_specks(cv2.resize(logits, mask[bounds].shape[::-1]) > 0)
        return mask if len(clicks) or mask.mean() < WHOLE_PHOTO_SHARE else np.zeros_like(mask)


def _contains(box: Box, points: np.ndarray) -> np.ndarray:
    return np.asarray(((points >= box[:2]) & (points <= box[2:])).all(1))


def _without_specks(mask: np.ndarray) -> np.ndarray:
    _, blobs, bounds, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return mask & (bounds[:, cv2.CC_STAT_AREA] >= SPECK_SHARE * mask.sum())[blobs]
