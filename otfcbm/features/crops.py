"""A record as the encoder sees it: its square crop, and which patches hold which parts."""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes

from otfcbm.data.backgrounds import noise
from otfcbm.data.boxes import WHOLE, crop, to_window
from otfcbm.data.images import read_image
from otfcbm.data.records import Record
from otfcbm.encoders.dino import PATCH_SIZE

COVER_LIGHTNESS = (70, 190)
SUBJECT_FROM = 0.5
NOISE_CELLS = (80, 320)


@dataclass(frozen=True)
class View:
    pixels: np.ndarray  # [side, side, 3]
    parts: np.ndarray  # [rows, columns, P] bool; all false without annotations
    covered: np.ndarray  # [P] bool, the parts that were painted out


def plain_view(record: Record, side: int, part_count: int) -> View:
    assert record.image is not None
    box, grid = record.box or WHOLE, side // PATCH_SIZE
    parts = np.zeros((grid, grid, part_count), bool)
    if record.points is not None and part_count:
        inside = to_window(record.points[:, 1:], box)
        # A keypoint just outside a tight box belongs to the patch at its edge.
        columns, rows = (inside * grid).clip(0, grid - 1).astype(int).T
        parts[rows, columns, record.points[:, 0].astype(int)] = True
    pixels = crop(read_image(record.image), box, (side, side))
    return View(pixels, parts, np.zeros(part_count, bool))


def occluded_view(view: View, regions: np.ndarray) -> View:
    """The mirror image, with two of the view's regions [rows, columns] painted out.

    It teaches the model not to report a part that is hidden, however well it knows the class.
    The choice depends on the pixels alone, so the view is found in the cache again.
    """
    random = np.random.default_rng(int(view.pixels.sum()))
    holders = regions[view.parts.nonzero()[:2]]
    candidates = holders if len(holders) else np.arange((regions.max() + 2) // 2)
    hidden = np.isin(regions, random.choice(candidates, 2))
    pixels = view.pixels.copy()
    pixels[hidden.repeat(PATCH_SIZE, 0).repeat(PATCH_SIZE, 1)] = random.integers(*COVER_LIGHTNESS)
    parts = view.parts & ~hidden[..., None]
    covered = view.parts.any((0, 1)) & ~parts.any((0, 1))
    return _mirrored(pixels, parts, covered)


def swapped_view(view: View, saliency: np.ndarray) -> View:
    """The mirror image on noise, given how much of the subject each patch [rows, columns] is.

    It teaches the model not to lean on the habitat. SAM's outlines would cost three times as much.
    """
    seed, size = int(view.pixels.sum()), view.pixels.shape[:2]
    subject = np.where(view.parts.any(2), 1, saliency).astype(np.float32)
    inside = binary_fill_holes(
        cv2.resize(subject, size, interpolation=cv2.INTER_CUBIC) > SUBJECT_FROM
    )
    backdrop = noise(size, seed, int(np.random.default_rng(seed).integers(*NOISE_CELLS)))
    return _mirrored(np.where(inside[..., None], view.pixels, backdrop), view.parts, view.covered)


def _mirrored(pixels: np.ndarray, parts: np.ndarray, covered: np.ndarray) -> View:
    return View(pixels[:, ::-1].copy(), parts[:, ::-1].copy(), covered)
