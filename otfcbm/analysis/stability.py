"""Is it stable? Change what should not matter, and see which concepts move."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from otfcbm.data.backgrounds import swap_background
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation

NOISE_SEEDS = (0, 1)
FLAT_COLOURS = {"white": "#ffffff", "black": "#000000", "green": "#4c8c3c", "sky blue": "#87b8e8"}
REGION_SEEDS = (1, 2, 3)


@dataclass(frozen=True, eq=False)
class Stability:
    trials: list[str]
    predictions: list[str]  # each trial's class
    activations: np.ndarray  # [trials, M]
    movement: np.ndarray  # [M], the mean distance from the photo's own activations

    @property
    def least_stable(self) -> np.ndarray:
        return np.argsort(-self.movement, kind="stable")


def stability(e: Explanation, mask: np.ndarray | None = None) -> Stability:
    """Try a flip, other K-means seeds and, unless the subject's mask is empty, backgrounds.

    Args:
        e: The explanation.
        mask: The subject's pixels, if they are already known.

    Example:
        model.concepts[stability(e).least_stable[0]]
    """
    assert e.image is not None
    mask = e.model.segment(e.image, box=e.box) if mask is None else mask
    names, predictions, activations = [], [], []
    for name, trial in _trials(e, e.image, mask):
        names.append(name)
        predictions.append(trial.prediction)
        activations.append(trial.activations)
    stacked = np.stack(activations)
    return Stability(names, predictions, stacked, np.abs(stacked - e.detected).mean(0))


def disagreements(e: Explanation) -> list[tuple[int, int, int]]:
    """(concept, the alignment's region, the plan's) for present concepts where they differ.

    Args:
        e: The explanation.

    Example:
        for concept, aligned, planned in disagreements(e): ...
    """
    by_alignment, by_plan = e.spatial.alignment.argmax(0), e.spatial.plan.mass.argmax(0)
    differing = np.flatnonzero((by_alignment != by_plan) & (e.detected >= PRESENT) & e.model.named)
    strongest_first = differing[np.argsort(-e.detected[differing], kind="stable")]
    return [(int(j), int(by_alignment[j]), int(by_plan[j])) for j in strongest_first]


def _trials(
    e: Explanation, photo: np.ndarray, mask: np.ndarray
) -> Iterator[tuple[str, Explanation]]:
    explain, box = e.model.explain, e.spatial.box
    yield "mirror image", explain(photo[:, ::-1], box=(1 - box[2], box[1], 1 - box[0], box[3]))
    for seed in REGION_SEEDS:
        yield f"K-means seed {seed}", explain(photo, box=box, seed=seed)
    if not mask.any():
        return
    yield "blurred background", explain(swap_background(photo, mask, "blur"), box=box)
    for seed in NOISE_SEEDS:
        yield f"noise {seed + 1}", explain(swap_background(photo, mask, seed=seed), box=box)
    for name, colour in FLAT_COLOURS.items():
        swapped = swap_background(photo, mask, "colour", colour=colour)
        yield f"{name} background", explain(swapped, box=box)
