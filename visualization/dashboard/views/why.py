"""Why: the steps from concepts to one class's lead over another, and what would flip it."""

import numpy as np

from otfcbm.analysis.description import Description
from otfcbm.base.errors import InputError
from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import Context, action, panel
from visualization.dashboard.visit import Visit
from visualization.figures.decisions import WATERFALL_STEPS, step_name, waterfall


@panel
def why(description: Description) -> Context:
    e, reasons = description.shown, description.reasons(WATERFALL_STEPS)
    if not e.names_a_class:
        return {}
    try:
        flip, problem = e.counterfactual(description.pair[1]), ""
    except InputError as error:
        flip, problem = {}, str(error)
    return {
        "plots": {"waterfall": waterfall(description, reasons)},
        "steps": [(j, step_name(description, j), _regions_behind(e, j)) for j in reasons],
        "flip": [(e.model.concept_index(name), value) for name, value in flip.items()],
        "problem": problem,
    }


@action
def compare_first(visit: Visit, label: int) -> None:
    """Choosing the class that is on the other side swaps the two."""
    (first, second), chosen = visit.description.pair, visit.model.class_index(label)
    rival = first if chosen == second else visit.selection.chosen_classes[1]
    visit.selection.chosen_classes = (chosen, rival)


@action
def compare_second(visit: Visit, label: int) -> None:
    (first, second), chosen = visit.description.pair, visit.model.class_index(label)
    leader = second if chosen == first else visit.selection.chosen_classes[0]
    visit.selection.chosen_classes = (leader, chosen)


@action
def flip(visit: Visit, label: int) -> None:
    """Make this class win. Once it does, doing so again changes nothing."""
    edits = visit.shown.edit(visit.shown.counterfactual(label)).edits
    visit.change("the smallest change", edits=tuple(edits.items()))
    visit.selection.chosen_classes = (None, None)


def _regions_behind(e: Explanation, concept: int) -> list[int]:
    """The regions whose scores make up a present or faint concept's activation."""
    is_absent = e.detected[concept] < min(0.5, e.model.statistics.average(concept))
    if e.layout is None or is_absent:
        return []
    count = e.model.config.architecture.top_regions
    return np.argsort(-e.layout.alignment[:, concept])[:count].tolist()
