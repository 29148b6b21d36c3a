"""Checks: does the model really look at a region, and is the explanation stable?"""

from dataclasses import replace
from functools import partial

import numpy as np

from otfcbm.analysis.deletion import blank_region, other_regions
from otfcbm.analysis.description import Description, has_odds
from otfcbm.analysis.stability import Stability, disagreements
from otfcbm.analysis.stability import stability as measure_stability
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation
from visualization.dashboard.explaining import Corrections, Mask
from visualization.dashboard.registry import Context, panel, provider
from visualization.dashboard.visit import Visit
from visualization.figures.overlays import Frame, data_uri, scaled

MOVERS = 5
LISTED = 8
COVERED_SIDE = 260


@provider
def covered(visit: Visit) -> Explanation:
    return visit.memo.need("Covering the region", blank_region, visit.base, visit.region)


@provider
def controls(visit: Visit) -> tuple[tuple[int, Explanation], ...]:
    """Every other foreground region covered in turn, as far as that has got."""
    base, done = visit.base, []
    for region in other_regions(base, visit.region):
        trial = visit.if_ready(partial(visit.trials.need, "Covering", _control, base, region))
        if trial is None:
            break
        done.append((region, trial))
    return tuple(done)


@provider
def stress(visit: Visit) -> Stability | None:
    if not visit.choices.stressing:
        return None
    return visit.memo.need("Trying 11 variations", _stability, visit.base, visit.mask)


@panel
def deletion(
    description: Description,
    corrections: Corrections,
    frame: Frame,
    concept: int,
    region: int,
    covered: Explanation,
    controls: tuple[tuple[int, Explanation], ...],
) -> Context:
    assert covered.image is not None
    shown, without = description.shown, corrections(covered)
    moves = np.abs(without.activations - shown.activations)
    moved = [j for j in np.argsort(-moves, kind="stable")[:MOVERS].tolist() if moves[j] >= 0.005]
    found_in = np.flatnonzero(shown.spatial.evidence[:, concept] >= PRESENT).tolist()
    others = [corrections(e) for _, e in controls]
    odds = [e.probabilities for e in others if has_odds(e)]
    return {
        "picture": data_uri(scaled(covered.image, COVERED_SIDE, frame.window)),
        "movers": list(dict.fromkeys([concept, *moved]))[:MOVERS],
        "without": without,
        "mean": np.mean([e.activations for e in others], 0).tolist() if others else None,
        "mean_odds": np.mean(odds, 0).tolist() if odds and len(odds) == len(others) else None,
        "leaders": shown.ranking[:2].tolist() if has_odds(shown) else [],
        "total": len(other_regions(shown, region)),
        "lower": [k for k, e in controls if e.detected[concept] <= covered.detected[concept]],
        "elsewhere": [k for k in found_in if k != region],
    }


@panel
def stability(description: Description, stress: Stability | None) -> Context:
    if stress is None:
        return {}
    shown = description.shown
    return {
        "predictions": [replace(shown, detected=row).prediction for row in stress.activations],
        # An edited or removed concept counts the same in every trial.
        "least_stable": [j for j in stress.least_stable.tolist() if not description.status(j)][
            :LISTED
        ],
    }


@panel
def disagreement(base: Explanation) -> Context:
    differing = disagreements(base)
    present = int((base.detected[base.model.named] >= PRESENT).sum())
    return {"rows": differing[:LISTED], "count": len(differing), "present": present}


def _control(e: Explanation, region: int) -> Explanation:
    return replace(blank_region(e, region), image=None, layout=None)  # Only its numbers are kept.


def _stability(e: Explanation, mask: Mask) -> Stability:
    return measure_stability(e, mask.pixels)
