"""A photo's subject mask, found with no help and refined by clicks."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import WHOLE, Box, grid_to_pixels, grown, pixel_bounds, snapped, to_window
from otfcbm.encoders.finder import Subject
from otfcbm.encoders.sam import Decode, Sam

MAX_CLICKS = 40
CONTEXT = 0.5
SLACK = 0.03
SPECK_SHARE = 0.02
HOLE_SHARE = 0.003
BORDER_SHARE = 0.7
WITHIN_BLOB = 0.8
OF_BLOB = 0.3  # The blob is coarse, so a thin subject covers little of it.


class Click(NamedTuple):
    """A point as fractions of the photo, to keep in the mask or to cut from it."""

    x: float
    y: float
    keep: bool


def checked_clicks(clicks: Any) -> list[Click]:
    try:
        checked = [Click(float(x), float(y), bool(keep)) for x, y, keep in clicks]
    except (TypeError, ValueError):
        checked = None
    if checked is None or not all(0 <= click.x <= 1 and 0 <= click.y <= 1 for click in checked):
        raise InputError("A click is (x, y, keep), with x and y as fractions from 0 to 1.")
    if len(checked) > MAX_CLICKS:
        raise InputError(f"A mask takes up to {MAX_CLICKS} clicks.")
    return checked


class Cutout:
    """SAM encodes the subject's surroundings once; each click then costs only its decoder.

    Looking at the surroundings rather than the whole photo keeps a small subject's outline sharp.
    """

    def __init__(self, sam: Sam, image: np.ndarray, subject: Subject | None) -> None:
        self._sam, self._image, self._subject = sam, image, subject
        self._near = snapped(grown(subject.box, CONTEXT), image.shape) if subject else WHOLE
        self._decoders: dict[Box, Decode] = {}
        self._pieces: dict[Click | None, np.ndarray] = {}

    def mask(self, clicks: Sequence[Click] = ()) -> np.ndarray:
        """A bool mask the size of the photo, empty if there is no subject.

        Each click adds or removes a piece of its own. Given as further prompts beside the box,
        clicks are often ignored.
        """
        mask = self._piece(None).copy()
        for click in clicks:
            mask[self._piece(click)] = click.keep
        return mask

    def _piece(self, click: Click | None) -> np.ndarray:
        if click not in self._pieces:
            self._pieces[click] = self._automatic() if click is None else self._under(click)
        return self._pieces[click]

    def _automatic(self) -> np.ndarray:
        """SAM's answer to the subject's box or, if that does not fit its blob, the most like it.

        SAM often takes a box that fills the photo to include the background.
        """
        best, subject = np.zeros(self._image.shape[:2], bool), self._subject
        if subject is None:
            return best
        blob = grid_to_pixels(subject.blob, subject.box, best.shape, 0) > 0
        prompt = np.reshape([*subject.centre, *grown(subject.box, SLACK)], (3, 2))
        for points in (prompt, prompt[:1]):
            masks = [mask for mask in self._candidates(points) if not _is_background(mask)]
            best = max([best, *masks], key=lambda mask: overlap(mask, blob))
            if _fits(best, blob):
                break
        return _tidied(best)

    def _under(self, click: Click) -> np.ndarray:
        """What SAM likes best to add, or the least that it can cut."""
        x, y, _ = click
        candidates = self._candidates(np.array([[x, y]]))
        point = pixel_bounds((x, y, x, y), self._image.shape)
        candidates = [mask for mask in candidates if mask[point].all()] or candidates
        return _tidied(candidates[0] if click.keep else min(candidates, key=np.sum))

    def _candidates(self, prompt: np.ndarray) -> list[np.ndarray]:
        inside = to_window(prompt, self._near)
        window = self._near if 0 <= inside.min() <= inside.max() <= 1 else WHOLE
        bounds, masks = pixel_bounds(window, self._image.shape), []
        if window not in self._decoders:
            self._decoders[window] = self._sam(self._image[bounds])
        for logits in self._decoders[window](to_window(prompt, window)):
            masks.append(np.zeros(self._image.shape[:2], bool))
            masks[-1][bounds] = cv2.resize(logits, masks[-1][bounds].shape[::-1]) > 0
        return masks


def overlap(first: np.ndarray, second: np.ndarray) -> float:
    """The intersection of two bool masks over their union."""
    return int(np.count_nonzero(first & second)) / max(1, int(np.count_nonzero(first | second)))


def _fits(mask: np.ndarray, blob: np.ndarray) -> bool:
    shared, masked, seen = (int(np.count_nonzero(pixels)) for pixels in (mask & blob, mask, blob))
    return shared >= WITHIN_BLOB * masked and shared >= OF_BLOB * seen


def _is_background(mask: np.ndarray) -> bool:
    border = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
    return bool(border.mean() > BORDER_SHARE)


def _tidied(mask: np.ndarray) -> np.ndarray:
    area = mask.sum()
    return ~_without_specks(~_without_specks(mask, SPECK_SHARE * area), HOLE_SHARE * area)


def _without_specks(mask: np.ndarray, smallest: float) -> np.ndarray:
    _, blobs, bounds, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    return mask & (bounds[:, cv2.CC_STAT_AREA] >= smallest)[blobs.astype(np.intp)]
