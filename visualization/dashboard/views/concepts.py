"""The sliders."""

from typing import Annotated

import numpy as np
from pydantic import Field

from otfcbm.analysis.description import NO_PROBABILITY, Description, chance, percent
from otfcbm.model.config import Reliability
from otfcbm.model.explanation import Explanation
from visualization.dashboard.choices import Order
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
    ranked_with = Corrections(visit.model, visit.selection.ranked_with)
    ranked = visit.latest(_ordered, visit.base, ranked_with, visit.choices.order)
    wanted = visit.latest(matching_concepts, visit.model, visit.choices.search)
    if filtering(visit):
        wanted &= _changed(visit)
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
    measured = model.config.report.concepts
    rows = [
        (j, model.concepts[j], measured.get(model.concept_keys[j], Reliability()))
        for place, j in enumerate(listed)
        if place < MAX_ROWS or j == concept or j in changed
    ]
    return {
        "model": model,
        "values": e.activations.tolist(),
        "detected": e.detected.tolist(),
        "rows": rows,
        "hidden": len(listed) - len(rows),
        "changed": len(changed),
        "group": model.config.concept_groups[concept] if len(model.group_of(concept)) > 1 else "",
    }


@panel
def sweep(shown: Explanation, base: Explanation, swept: int) -> Context:
    """The leading classes at every position of one slider, for the page to look up mid-drag."""
    outcomes = shown.sweep(swept, np.linspace(0, 1, SLIDER_STEPS + 1))
    leaders = np.argsort(-outcomes, axis=1, kind="stable")[:, :TOP_CLASSES].tolist()
    classes = {
        c: (shown.model.classes[c], base.probabilities[c], chance(base, c))
        for c in np.unique(leaders).tolist()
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
    """Give one concept, or all, its own value and its own say again."""
    edits = tuple(edit for edit in visit.state.edits if concept not in (None, edit[0]))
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


def _ordered(base: Explanation, ranked_with: Corrections, order: Order) -> list[int]:
    e, names = ranked_with(base), base.model.concepts
    if order == "name":
        return sorted(range(len(names)), key=lambda j: names[j].casefold())
    worth = e.worth_checking() if order == "check" else np.abs(e.contributions[:, e.ranking[0]])
    return np.argsort(-worth, kind="stable").tolist()
