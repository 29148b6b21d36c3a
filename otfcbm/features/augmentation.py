"""Altered copies of training photos: in another habitat, stained, or with regions covered.

Every fill comes from the training photos themselves or is a flat colour. Noise and outside scenes
are left for evaluation, which must not measure with what training used.
"""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy.ndimage import binary_fill_holes, distance_transform_cdt

from otfcbm.base.settings import Augmentation
from otfcbm.features.crops import Crop

SUBJECT_FROM = 0.5
CLEAR_BELOW = 0.3
LEAST_REACH = 3  # in patches, from the middle of a piece of scenery to the subject or the edge
STAINED = 0.4  # the share of copies
FLAT = 0.15  # the share of covers


def scenery_in(crop: Crop, saliency: np.ndarray) -> np.ndarray | None:
    """The largest square of background, given each patch's saliency [rows, columns]."""
    clear = np.pad(saliency < CLEAR_BELOW, 1)
    reach = distance_transform_cdt(clear)[1:-1, 1:-1]
    if reach.max() < LEAST_REACH:
        return None
    middle, scale = np.array(divmod(reach.argmax(), len(reach))), len(crop.pixels) / len(reach)
    top, left = ((middle + 1 - reach.max()) * scale).astype(int)
    side = int((2 * reach.max() - 1) * scale)
    return crop.pixels[top : top + side, left : left + side].copy()


def altered(
    crop: Crop,
    saliency: np.ndarray,
    regions: np.ndarray,
    scenery: Sequence[np.ndarray],
    shares: Augmentation,
) -> Crop:
    """The mirror image, changed. `saliency` and `regions` are the crop's, [rows, columns].

    Another background teaches the model not to lean on the habitat. Covering teaches it not to
    report a part that is hidden, however well it knows the class. Stains teach it that a part of
    a strange colour is still that part.
    """
    random, side = np.random.default_rng(crop.checksum), len(crop.pixels)
    rows, columns, parts = crop.cells(len(regions))
    pixels, kept = crop.pixels, np.ones(len(parts), bool)
    swap, cover, stain = random.random(3) < (shares.swapped_share, shares.occluded_share, STAINED)
    if stain := stain and len(parts) > 0:
        pixels = _stained(pixels, (np.stack([columns, rows], 1) + 0.5) / len(regions), random)
    if swap or (shares.swapped_share and not cover):
        subject = saliency.astype(np.float32)
        subject[rows, columns] = 1
        outline = cv2.resize(subject, (side, side), interpolation=cv2.INTER_CUBIC) > SUBJECT_FROM
        backdrop = _fill(scenery, side, random)
        pixels = np.where(binary_fill_holes(outline)[..., None], pixels, backdrop)
    if cover:
        holders = regions[rows, columns] if len(parts) else np.arange((regions.max() + 2) // 2)
        hidden = np.isin(regions, random.choice(holders, random.integers(1, 3)))
        kept = ~hidden[rows, columns]
        mask = cv2.resize(hidden.astype(np.uint8), (side, side), interpolation=cv2.INTER_NEAREST)
        fill = _fill(() if random.random() < FLAT else scenery, side, random)
        pixels = np.where(mask[..., None], fill, pixels)
    points = None if crop.points is None else crop.points[kept] * (1, -1, 1) + (0, 1, 0)
    covered = np.setdiff1d(parts[~kept], parts[kept])
    return Crop(pixels[:, ::-1].copy(), points, covered, true_colours=not stain)


def _stained(pixels: np.ndarray, places: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Translucent ovals of random colours, near some of the places [n, 2]."""
    side = len(pixels)
    for place in random.choice(places, 3):
        centre, axes = place + random.normal(0, 0.03, 2), random.uniform(0.12, 0.36, 2)
        oval = (tuple(centre * side), tuple(axes * side), random.uniform(0, 180))
        colour = (random.beta(0.6, 0.6, 3) * 255).tolist()
        drawn, opacity = cv2.ellipse(pixels.copy(), oval, colour, -1), random.uniform(0.45, 0.75)
        pixels = cv2.addWeighted(drawn, opacity, pixels, 1 - opacity, 0)
    return pixels


def _fill(scenery: Sequence[np.ndarray], side: int, random: np.random.Generator) -> np.ndarray:
    """A piece of scenery, enlarged and reflected until it fills the crop; or a flat colour."""
    if not scenery:
        colour = random.uniform(40, 215) + random.normal(0, 20, 3)
        return np.full((side, side, 3), colour.clip(0, 255), np.uint8)
    piece = scenery[int(random.integers(len(scenery)))]
    size = int(random.integers(len(piece), side + 1))
    enlarged = cv2.resize(piece, (size, size), interpolation=cv2.INTER_CUBIC)
    return np.pad(enlarged, [(0, side - size), (0, side - size), (0, 0)], mode="symmetric")
