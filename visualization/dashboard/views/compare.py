"""Two pinned explanations, side by side. They may be from different models."""

import textwrap

from otfcbm.analysis.description import Description
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, general_action, panel
from visualization.dashboard.state import Pin
from visualization.dashboard.visit import Visit
from visualization.figures.overlays import Frame, data_uri, scaled

DIFFERENCES = 8
SIDE = 320


@panel
def compare(model: Model, pinned: tuple[Pin, ...], concept: int) -> Context:
    name, explanations = model.concepts[concept], [pin.description.shown for pin in pinned]
    values = [dict(zip(e.model.concepts, e.activations, strict=True)) for e in explanations]
    shared = [one for one in values[0] if one in values[1]] if len(values) == 2 else []
    shared.sort(key=lambda one: -abs(values[0][one] - values[1][one]))
    return {
        "cards": [(pin, *_picture(pin.description, name)) for pin in pinned],
        "differences": shared[:DIFFERENCES],
    }


@action
def pin(visit: Visit) -> None:
    state, description = visit.state, visit.description
    name = state.text if description.shown.image is None else state.source.caption
    if not (state.pinned and state.pinned[-1].description.shown is description.shown):
        new = Pin(textwrap.shorten(name, 80, placeholder="…"), description)
        visit.change("the pin", pinned=(*state.pinned[-1:], new))


@general_action
def unpin(visit: Visit) -> None:
    visit.change("clearing the pins", pinned=())


def _picture(description: Description, concept: str) -> tuple[str | None, bool]:
    """The input's picture, and whether it carries the concept's heatmap."""
    e = description.shown
    if e.layout is not None and concept in e.model.concepts:
        evidence = e.layout.evidence[:, e.model.concepts.index(concept)]
        return data_uri(Frame.of(e, SIDE, mask=description.subject).with_heat(evidence)), True
    return None if e.image is None else data_uri(scaled(e.image, SIDE)), False
