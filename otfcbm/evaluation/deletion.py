"""Cover a concept's best region, and then another: only the first should matter."""

import numpy as np

from otfcbm.analysis.deletion import blank_region, control_region
from otfcbm.data.records import PRESENT
from otfcbm.evaluation.intervals import mean
from otfcbm.evaluation.trial import InapplicableError, Trial
from otfcbm.model.config import Metric
from otfcbm.model.explanation import Explanation


def deletion_metrics(trial: Trial) -> dict[str, Metric]:
    """For one random present concept of each kind a photo. With keypoints, a true part concept."""
    named, pointable = trial.model.named, trial.found.pointable
    falls: dict[str, list[list[float]]] = {"named": [], "found": []}
    for row in trial.rows("Deletion"):
        e, testable = trial.explain(row), named.copy()
        if pointable is not None and pointable.any():
            testable[named] = pointable[row]
        for kind, chosen in (("named", testable), ("found", ~named)):
            if len(candidates := np.flatnonzero(chosen & (e.activations >= PRESENT))):
                concept = np.random.default_rng(row).choice(candidates)
                falls[kind].append(_falls(e, concept, trial, row))
    metrics, fill = {}, "scenes" if trial.scenes else "noise"
    for kind, key in (("named", "deletion"), ("found", "found_deletion")):
        if falls[kind]:
            (best, control), label = np.array(falls[kind]).T, f"Deletion by {fill}, {kind} concepts"
            metrics[key] = mean(f"{label}: best region", best)
            metrics[f"{key}_control"] = mean(f"{label}: control region", control)
    if not metrics:
        raise InapplicableError("No concept was present in the photos that were tried.")
    return metrics


def _falls(e: Explanation, concept: int, trial: Trial, row: int) -> list[float]:
    best = int(e.spatial.alignment[:, concept].argmax())
    covered = (blank_region(e, k, trial.scene(row)) for k in (best, control_region(e, best)))
    return [e.activations[concept] - after.activations[concept] for after in covered]
