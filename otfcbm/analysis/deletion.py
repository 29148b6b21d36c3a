"""Does it really look there? Change a region in the photo, and see what moves."""

from dataclasses import replace
from numbers import Integral

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.backgrounds import noise, swap_background
from otfcbm.data.boxes import grid_to_pixels
from otfcbm.data.images import ImageSource
from otfcbm.data.paint import greyed, repainted
from otfcbm.model.explanation import Explanation
from otfcbm.model.spatial import frozen


def blank_region(e: Explanation, region: int, picture: ImageSource | None = None) -> Explanation:
    """Cover a region in the photo, and explain the result from scratch in the same box.

    Args:
        e: The explanation.
        region: The region, from 0.
        picture: What to cover it with. Without one it is grey noise, which training never sees.

    Example:
        fall = e.activations - blank_region(e, 0).activations
    """
    kept = ~region_pixels(e, region)
    assert e.image is not None
    if picture is None:  # Grey, since a tinted cover would be read as the part's colour.
        picture = greyed(noise((e.image.shape[1], e.image.shape[0]), seed=0))
    return _again(e, swap_background(e.image, kept, "picture", picture=picture))


def repaint_region(
    e: Explanation, region: int | list[int], colour: str, mask: np.ndarray | None = None
) -> Explanation:
    """Give a region another colour, keeping its shading, and explain the result from scratch.

    Args:
        e: The explanation.
        region: The region, from 0, or a list of them.
        colour: A name, or a code such as "#2855d2".
        mask: The subject's pixels, from `model.segment`, to keep the paint off the background.

    Example:
        wing = e.alignment[:, model.concept_index("blue wing")].argmax()
        repaint_region(e, wing, "blue").activations[model.concept_index("blue wing")]
    """
    regions = region if isinstance(region, list) else [region]
    inside = np.any([region_pixels(e, one) for one in regions], axis=0)
    assert e.image is not None
    if mask is not None and np.shape(mask) != inside.shape:
        raise InputError("The mask must be the size of `e.image`, as `model.segment` gives it.")
    return _again(e, repainted(e.image, inside if mask is None else inside & (mask > 0), colour))


def region_pixels(e: Explanation, region: int) -> np.ndarray:
    """A bool mask the size of `e.image`."""
    layout = e.spatial
    assert e.image is not None
    return grid_to_pixels(layout.regions, layout.box, e.image.shape, -1) == checked_region(
        e, region
    )


def switch_off(e: Explanation, region: int) -> Explanation:
    """Leave a region out of every concept's score.

    This is arithmetic and no test: the encoder has still seen the pixels. `blank_region` can fail.

    Args:
        e: The explanation.
        region: The region, from 0.

    Example:
        switch_off(e, 0).activations
    """
    readout = e.model.network.readout
    others = torch.tensor(np.delete(e.spatial.alignment, checked_region(e, region), axis=0))
    return replace(e, detected=frozen(readout.squash(readout(others[None]))[0]))


def other_regions(e: Explanation, region: int) -> list[int]:
    """Every other foreground region or, if there is none, every other region.

    Args:
        e: The explanation.
        region: The region, from 0.

    Example:
        [blank_region(e, k) for k in other_regions(e, 0)]
    """
    others = np.delete(np.arange(len(e.spatial.background)), checked_region(e, region))
    foreground = others[~e.spatial.background[others]]
    return list((foreground if len(foreground) else others).tolist())


def control_region(e: Explanation, region: int) -> int:
    """The other foreground region that is nearest in size."""
    sizes = np.bincount(e.spatial.regions.ravel())
    return min(other_regions(e, region), key=lambda other: abs(sizes[other] - sizes[region]))


def random_region(e: Explanation, region: int, seed: int = 0) -> int:
    """Another foreground region, at random. The draw differs from photo to photo.

    Args:
        e: The explanation.
        region: The region to avoid.
        seed: Another gives another draw.

    Example:
        blank_region(e, random_region(e, 0))
    """
    random = np.random.default_rng([seed, checked_region(e, region), *e.spatial.regions.ravel()])
    return int(random.choice(other_regions(e, region)))


def checked_region(e: Explanation, region: int) -> int:
    count = len(e.spatial.background)
    if not isinstance(region, Integral) or region not in range(count):
        raise InputError(f"There is no region {region!r}. They go from 0 to {count - 1}.")
    return int(region)


def _again(e: Explanation, photo: np.ndarray) -> Explanation:
    return replace(e.model.explain(photo, box=e.box), edits=e.edits, uses_found=e.uses_found)
