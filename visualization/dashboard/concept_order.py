"""The order of the list of concepts."""

import numpy as np

from otfcbm.model.bottleneck import Bottleneck
from otfcbm.model.explanation import Explanation
from visualization.dashboard.choices import Order
from visualization.dashboard.explaining import Corrections

FOUND_IN_RANK = 3


def ordered(base: Explanation, ranked_with: Corrections, order: Order) -> list[int]:
    """Found concepts would bury the named ones, so all but the weightiest few come last."""
    e, model = ranked_with(base), base.model
    if order == "name":
        ranked = sorted(range(len(model.concepts)), key=lambda j: model.concepts[j].casefold())
    elif not e.names_a_class:
        ranked = np.argsort(-e.activations, kind="stable").tolist()
    else:
        worth = e.worth_checking() if order == "check" else np.abs(e.contributions[:, e.ranking[0]])
        ranked = np.argsort(-worth, kind="stable").tolist()
    found = [j for j in ranked if not model.named[j]]
    is_weighed = order == "weight" and e.names_a_class and e.uses_found
    last = set(found[FOUND_IN_RANK if is_weighed else 0 :])
    ranked.sort(key=last.__contains__)
    return list(dict.fromkeys(one for j in ranked for one in choice_of(model, j) or (j,)))


def choice_of(model: Bottleneck, concept: int) -> tuple[int, ...]:
    """A concept and its alternatives if exactly one of them holds. Otherwise nothing."""
    is_choice = model.config.concept_groups[concept] in model.config.exclusive_groups
    return tuple(model.group_of(concept)) if is_choice else ()
