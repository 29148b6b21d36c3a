"""Two pinned inputs, side by side."""

import textwrap

import numpy as np

from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, panel
from visualization.dashboard.visit import Visit
from visualization.figures.overlays import Frame, data_uri, scaled

DIFFERENCES = 8
SIDE = 320


@panel
def compare(model: Model, pinned: tuple[tuple[str, Explanation], ...], concept: int) -> Context:
    cards = [(name, e, _picture(e, concept)) for name, e in pinned if e.model is model]
    differences = []
    if len(cards) == 2:
        gaps = np.abs(cards[0][1].activations - cards[1][1].activations)
        differences = np.argsort(-gaps, kind="stable")[:DIFFERENCES].tolist()
    return {"cards": cards, "differences": differences}


@action
def pin(visit: Visit) -> None:
    name = visit.choices.text if visit.shown.image is None else visit.source.caption
    visit.pinned = (*visit.pinned[-1:], (textwrap.shorten(name, 80, placeholder="…"), visit.shown))


@action
def unpin(visit: Visit) -> None:
    visit.pinned = ()


def _picture(e: Explanation, concept: int) -> str | None:
    if e.layout is not None:
        return data_uri(Frame.of(e, SIDE).with_heat(e.layout.evidence[:, concept]))
    return None if e.image is None else data_uri(scaled(e.image, SIDE))
