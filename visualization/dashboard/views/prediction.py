"""The leading classes before and after the edits, and why the first beats the second."""

import numpy as np

from otfcbm.analysis.description import Description
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, general_action, panel
from visualization.dashboard.views.concepts import TOP_CLASSES
from visualization.dashboard.visit import Visit
from visualization.figures.decisions import step_name

REASONS = 5


@panel
def prediction(description: Description, model: Model, models: tuple[Model, ...]) -> Context:
    shown = description.shown
    parts = shown.margin(*description.pair)[0]
    alternatives = [
        (index, other.name)
        for index, other in enumerate(models)
        if other is not model and other.has_regions and shown.image is not None
    ]
    reasons = description.reasons(REASONS)
    return {
        "leaders": shown.ranking[:TOP_CLASSES].tolist(),
        "reasons": [(j, step_name(description, j), parts[j]) for j in reasons],
        "longest": max(np.abs(parts).max(), 1e-9),
        "alternatives": alternatives,
    }


@general_action
def use_named_only(visit: Visit, named_only: bool) -> None:
    visit.change("the switch to named concepts only", named_only=named_only, merge=True)


@action
def pick_class(visit: Visit, label: int) -> None:
    """Compare the leader with this class."""
    visit.selection.chosen_classes = (None, visit.model.class_index(label))
