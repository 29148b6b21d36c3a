"""Does it really look there? Take a region away and see what moves."""

from dataclasses import replace

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import grid_to_pixels
from otfcbm.model.explanation import Explanation
from otfcbm.model.spatial import frozen

GREY = 128


def blank_region(e: Explanation, region: int) -> Explanation:
    """Paint a region grey in the photo, and explain the result from scratch in the same box."""
    layout = e.spatial
    assert e.image is not None
    inside = grid_to_pixels(layout.regions, layout.box, e.image.shape, -1) == checked_region(
        e, region
    )
    painted = np.where(inside[..., None], np.uint8(GREY), e.image)
    return e.model.explain(painted, box=layout.box).edit(e.edits)


def switch_off(e: Explanation, region: int) -> Explanation:
    """Leave a region out of every concept's score. The encoder has still seen its pixels."""
    readout = e.model.network.readout
    others = torch.tensor(np.delete(e.spatial.alignment, checked_region(e, region), axis=0))
    return replace(e, detected=frozen(readout.squash(readout(others[None]))[0]))


def control_region(e: Explanation, region: int) -> int:
    """The other foreground region that is nearest in size."""
    layout = e.spatial
    sizes = np.bincount(layout.regions.ravel())
    gaps = (
        np.abs(sizes - sizes[checked_region(e, region)]) + layout.regions.size * layout.background
    )
    gaps[region] = gaps.max() + 1
    return int(gaps.argmin())


def random_region(e: Explanation, region: int, seed: int = 0) -> int:
    """Another foreground region, at random."""
    others = np.delete(np.arange(len(e.spatial.background)), checked_region(e, region))
    foreground = others[~e.spatial.background[others]]
    return int(np.random.default_rng(seed).choice(foreground if len(foreground) else others))


def checked_region(e: Explanation, region: int) -> int:
    count = len(e.spatial.background)
    if region not in range(count):
        raise InputError(f"There is no region {region!r}. They go from 0 to {count - 1}.")
    return region
