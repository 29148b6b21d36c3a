"""The leading classes before and after the edits, and why the first beats the second."""

import numpy as np

from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, panel
from visualization.dashboard.views.concepts import TOP_CLASSES
from visualization.dashboard.visit import Visit
from visualization.figures.decisions import concept_state

REASONS = 5


@panel
def prediction(
    shown: Explanation, base: Explanation, pair: tuple[int, int], models: tuple[Model, ...]
) -> Context:
    parts = shown.margin(*pair)[0]
    largest = np.argsort(-np.abs(parts), kind="stable")[:REASONS].tolist()
    alternatives = [
        (index, model.name)
        for index, model in enumerate(models)
        if model is not shown.model and model.has_regions and shown.image is not None
    ]
    return {
        "leaders": shown.ranking[:TOP_CLASSES].tolist(),
        "reasons": [(j, concept_state(shown, j), parts[j]) for j in largest],
        "longest": max(np.abs(parts).max(), 1e-9),
        "alternatives": alternatives,
    }


@action
def pick_class(visit: Visit, label: int) -> None:
    """Compare the leader with this class."""
    visit.chosen_classes = (None, visit.model.class_index(label))
