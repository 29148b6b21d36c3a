"""Why: the steps from concepts to one class's lead over another, and what would flip it."""

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import Context, action, panel
from visualization.dashboard.visit import Visit
from visualization.figures.decisions import concept_state, waterfall

STEPS = 10


@panel
def why(shown: Explanation, pair: tuple[int, int]) -> Context:
    largest = np.argsort(-np.abs(shown.margin(*pair)[0]), kind="stable")[:STEPS].tolist()
    try:
        flip, problem = shown.counterfactual(pair[1]), ""
    except InputError as error:
        flip, problem = {}, str(error)
    return {
        "plots": {"waterfall": waterfall(shown, *pair, STEPS)},
        "steps": [(j, concept_state(shown, j), _regions_behind(shown, j)) for j in largest],
        "flip": [(shown.model.concept_index(name), value) for name, value in flip.items()],
        "problem": problem,
    }


@action
def compare_first(visit: Visit, label: int) -> None:
    visit.chosen_classes = (visit.model.class_index(label), visit.chosen_classes[1])


@action
def compare_second(visit: Visit, label: int) -> None:
    visit.chosen_classes = (visit.chosen_classes[0], visit.model.class_index(label))


@action
def flip(visit: Visit) -> None:
    visit.keep_edits(visit.shown.edit(visit.shown.counterfactual(visit.pair[1])))
    visit.chosen_classes = (None, None)


def _regions_behind(e: Explanation, concept: int) -> list[int]:
    """The regions whose scores make up a present or faint concept's activation."""
    is_absent = e.detected[concept] < min(0.5, e.model.statistics.average(concept))
    if e.layout is None or is_absent or concept in e.edits:
        return []
    count = e.model.config.architecture.top_regions
    return np.argsort(-e.layout.alignment[:, concept])[:count].tolist()
