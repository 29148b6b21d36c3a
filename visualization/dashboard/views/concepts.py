"""The sliders."""

from typing import Annotated

import numpy as np
from pydantic import Field

from otfcbm.analysis.description import NO_PROBABILITY, Description, chance, percent
from otfcbm.data.records import PRESENT
from otfcbm.model.config import Reliability
from otfcbm.model.explanation import Explanation
from visualization.dashboard.choices import Order
from visualization.dashboard.concept_order import choice_of, ordered
from visualization.dashboard.explaining import Corrections
from visualization.dashboard.registry import Context, action, general_action, panel, provider
from visualization.dashboard.search import matching_concepts
from visualization.dashboard.visit import Visit

MAX_ROWS = 200
TOP_CLASSES = 5
SLIDER_STEPS = 100


@provider
def filtering(visit: Visit) -> bool:
    """Whether only the edited and removed rows are listed."""
    return visit.choices.only_edited and bool(visit.state.edits or visit.state.removed)


@provider
def listed(visit: Visit) -> tuple[int, ...]:
    """Edits do not change the order, so that a row never moves from under the pointer."""
    ranked_with = Corrections(visit.model, visit.selection.ranked_with, visit.state.drops_found)
    ranked = visit.latest(ordered, visit.base, ranked_with, visit.choices.order)
    wanted = visit.latest(matching_concepts, visit.model, visit.choices.search)
    if filtering(visit):
        wanted &= _changed(visit)
    wanted = wanted.union(*(choice_of(visit.model, j) for j in wanted))  # A choice is shown whole.
    return tuple(j for j in ranked if j in wanted)


@provider
def swept(visit: Visit) -> int:
    return visit.concept if visit.selection.hovered is None else visit.selection.hovered


@panel
def concepts(
    description: Description,
    listed: tuple[int, ...],
    concept: int,
    search: str,
    order: str,
    filtering: bool,
    scene: str,
) -> Context:
    e = description.shown
    model, changed = e.model, description.removed | set(e.edits)
    # Agreement with the model that made the labels is no measure of reliability.
    measured = {} if model.config.model_labelled else model.config.report.concepts
    kept = {*listed[:MAX_ROWS], concept, *changed}
    kept = kept.union(*(choice_of(model, j) for j in kept))
    rows = [
        (
            j,
            model.concepts[j],
            measured.get(model.concept_keys[j], Reliability()),
            choice_of(model, j),
        )
        for j in listed
        if j in kept
    ]
    has_rivals = len(model.group_of(concept)) > 1 and not choice_of(model, concept)
    return {
        "model": model,
        "values": e.activations.tolist(),
        "detected": e.detected.tolist(),
        "rows": rows,
        "is_measured": bool(measured),
        "picked": {max(one, key=e.activations.__getitem__) for *_, one in rows if one},
        "hidden": len(listed) - len(rows),
        "changed": len(changed),
        "group": model.config.concept_groups[concept] if has_rivals else "",
    }


@panel
def sweep(shown: Explanation, base: Explanation, swept: int) -> Context:
    """The leading classes at every position of one slider, for the page to look up mid-drag."""
    values = np.linspace(0, 1, SLIDER_STEPS + 1)
    outcomes = shown.sweep(swept, values)
    names_a_class = [shown.edit({swept: value}).names_a_class for value in (0, 1)]
    leaders: list[list[int]] = [
        top if names_a_class[int(value >= PRESENT)] else []
        for value, top in zip(
            values,
            np.argsort(-outcomes, axis=1, kind="stable")[:, :TOP_CLASSES].tolist(),
            strict=True,
        )
    ]
    classes = {
        c: (shown.model.classes[c], base.probabilities[c] * base.names_a_class, chance(base, c))
        for c in set().union(*leaders)
    }
    steps = [
        [(c, round(p[c], 4), NO_PROBABILITY if shown.unfamiliar else percent(p[c])) for c in top]
        for top, p in zip(leaders, outcomes, strict=True)
    ]
    return {"data": {"concept": swept, "classes": classes, "steps": steps}}


@action
def pick_concept(visit: Visit, concept: int) -> None:
    selection, choices = visit.selection, visit.choices
    selection.chosen_concept = selection.hovered = visit.model.concept_index(concept)
    selection.chosen_region = None
    if choices.overlay != "plan":
        choices.overlay = "heatmap"
    # Its row must be in the list.
    if concept not in visit.latest(matching_concepts, visit.model, choices.search):
        choices.search = ""
    if concept not in _changed(visit):
        choices.only_edited = False


@action
def hover(visit: Visit, concept: int) -> None:
    visit.selection.hovered = concept if concept in range(len(visit.model.concepts)) else None


@action
def edit(visit: Visit, concept: int, value: Annotated[float, Field(ge=0, le=1)]) -> None:
    edits = dict(visit.state.edits) | visit.model.checked_edits({concept: value})
    label = f"the edit of {visit.model.concepts[concept]}"
    visit.change(label, edits=tuple(edits.items()), merge=True)


@action
def edit_group(visit: Visit, concept: int) -> None:
    edits = visit.shown.edit_group(concept).edits
    visit.change("the edit of a group", edits=tuple(edits.items()))


@action
def reset(visit: Visit, concept: int | None = None) -> None:
    """Give one concept or choice, or all, its own value and its own say again."""
    concept = None if concept is None else visit.model.concept_index(concept)
    undone = _changed(visit) if concept is None else choice_of(visit.model, concept) or (concept,)
    edits = tuple(edit for edit in visit.state.edits if edit[0] not in undone)
    removed = frozenset(j for j in visit.state.removed if concept not in (None, j))
    visit.change("the reset", edits=edits, removed=removed)
    visit.choices.only_edited = filtering(visit)


@general_action
def sort(visit: Visit, order: Order) -> None:
    visit.choices.order, visit.selection.ranked_with = order, visit.state.edits


@general_action
def list_edited(visit: Visit, only: bool) -> None:
    visit.choices.only_edited, visit.choices.search = only, ""


def _changed(visit: Visit) -> frozenset[int]:
    return visit.state.removed.union(dict(visit.state.edits))
