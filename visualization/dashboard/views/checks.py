"""Checks: does the model really look at a region, and is the explanation stable?"""

from dataclasses import replace

import numpy as np

from otfcbm.analysis.deletion import blank_region, random_region, switch_off
from otfcbm.analysis.description import Description
from otfcbm.analysis.stability import Stability, disagreements
from otfcbm.analysis.stability import stability as measure_stability
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation
from visualization.dashboard.explaining import Corrections, Mask
from visualization.dashboard.registry import Context, panel, provider
from visualization.dashboard.visit import Visit

MOVERS = 5
LISTED = 8


@provider
def removals(visit: Visit) -> tuple[tuple[int, Explanation], ...]:
    """The chosen region taken away, then a random one as a control."""
    arguments = (visit.base, visit.region, random_region(visit.base, visit.region))
    if visit.choices.blanking:
        return visit.memo.need("Encoding the painted photos", _blanked, *arguments)
    return visit.latest(_switched_off, *arguments)


@provider
def stress(visit: Visit) -> Stability | None:
    if not visit.choices.stressing:
        return None
    return visit.memo.need("Trying 11 variations", _stability, visit.base, visit.mask)


@panel
def deletion(
    description: Description,
    corrections: Corrections,
    concept: int,
    removals: tuple[tuple[int, Explanation], ...],
    blanking: bool,
) -> Context:
    shown, trials = description.shown, [corrections(e) for _, e in removals]
    moves = np.abs(trials[0].activations - shown.activations)
    moved = [j for j in np.argsort(-moves, kind="stable")[:MOVERS].tolist() if moves[j] >= 0.005]
    found_in = np.flatnonzero(shown.spatial.evidence[:, concept] >= PRESENT).tolist()
    return {
        "movers": list(dict.fromkeys([concept, *moved]))[:MOVERS],
        "trials": trials,
        "leaders": [] if shown.unfamiliar else shown.ranking[:2].tolist(),
        "elsewhere": [region for region in found_in if region != removals[0][0]],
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
    present = int((base.detected >= PRESENT).sum())
    return {"rows": differing[:LISTED], "count": len(differing), "present": present}


def _blanked(e: Explanation, *regions: int) -> tuple[tuple[int, Explanation], ...]:
    return tuple((region, blank_region(e, region)) for region in regions)


def _switched_off(e: Explanation, *regions: int) -> tuple[tuple[int, Explanation], ...]:
    return tuple((region, switch_off(e, region)) for region in regions)


def _stability(e: Explanation, mask: Mask) -> Stability:
    return measure_stability(e, mask.pixels)
