"""The sliders."""

from typing import Annotated

import numpy as np
from pydantic import Field

from otfcbm.data.text import folded
from otfcbm.model.config import Reliability
from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import Context, action, panel, provider
from visualization.dashboard.visit import Visit
from visualization.figures.templates import percent

MAX_ROWS = 200
TOP_CLASSES = 5
SLIDER_STEPS = 100


@provider
def listed(visit: Visit) -> tuple[int, ...]:
    """Edits do not change the order, so that a row never moves from under the pointer."""
    choices = visit.choices
    return visit.latest(_ordered, visit.base, visit.ranked_with, choices.order, choices.search)


@provider
def swept(visit: Visit) -> int:
    return visit.concept if visit.hovered is None else visit.hovered


@panel
def concepts(
    shown: Explanation, listed: tuple[int, ...], concept: int, search: str, order: str
) -> Context:
    model = shown.model
    measured = model.config.report.concepts
    rows = [
        (j, model.concepts[j], measured.get(model.concept_keys[j], Reliability()))
        for j in listed[:MAX_ROWS]
    ]
    group = model.config.concept_groups[concept] if len(model.group_of(concept)) > 1 else ""
    values = {"values": shown.activations.tolist(), "detected": shown.detected.tolist()}
    return values | {"rows": rows, "hidden": len(listed) - len(rows), "group": group}


@panel
def sweep(shown: Explanation, base: Explanation, swept: int) -> Context:
    """The leading classes at every position of one slider, for the page to look up mid-drag."""
    outcomes = shown.sweep(swept, np.linspace(0, 1, SLIDER_STEPS + 1))
    leaders = np.argsort(-outcomes, axis=1, kind="stable")[:, :TOP_CLASSES].tolist()
    classes = {
        c: (shown.model.classes[c], base.probabilities[c], percent(base.probabilities[c]))
        for c in np.unique(leaders).tolist()
    }
    steps = [
        [(c, round(probabilities[c], 4), percent(probabilities[c])) for c in top]
        for top, probabilities in zip(leaders, outcomes, strict=True)
    ]
    return {"data": {"concept": swept, "classes": classes, "steps": steps}}


@action
def pick_concept(visit: Visit, concept: int) -> None:
    visit.chosen_concept = visit.hovered = visit.model.concept_index(concept)
    visit.chosen_region = None
    if visit.choices.overlay != "plan":
        visit.choices.overlay = "heatmap"


@action
def hover(visit: Visit, concept: int) -> None:
    visit.hovered = concept if concept in range(len(visit.model.concepts)) else None


@action
def edit(visit: Visit, concept: int, value: Annotated[float, Field(ge=0, le=1)]) -> None:
    visit.edits = tuple((dict(visit.edits) | visit.model.checked_edits({concept: value})).items())


@action
def edit_group(visit: Visit) -> None:
    visit.keep_edits(visit.shown.edit_group(visit.concept))


@action
def reset(visit: Visit, concept: int | None = None) -> None:
    visit.edits = tuple(edit for edit in visit.edits if concept not in (None, edit[0]))


@action
def sort(visit: Visit, order: str) -> None:
    visit.choices.order = order  # type: ignore[assignment]
    visit.ranked_with = visit.edits


def _ordered(
    base: Explanation, edits: tuple[tuple[int, float], ...], order: str, search: str
) -> tuple[int, ...]:
    e, names = base.edit(dict(edits)), base.model.concepts
    if order == "name":
        ranked = sorted(range(len(names)), key=lambda j: folded(names[j]))
    else:
        worth = e.worth_checking() if order == "check" else np.abs(e.contributions[:, e.ranking[0]])
        ranked = np.argsort(-worth, kind="stable").tolist()
    words, groups = folded(search).split(), base.model.config.concept_groups
    return tuple(j for j in ranked if all(w in folded(f"{names[j]} {groups[j]}") for w in words))
