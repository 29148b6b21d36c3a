"""Velocity alignment: heatmaps, the whole matrix, the flow itself, and a probe for new phrases."""

from dataclasses import dataclass

import numpy as np

from otfcbm.analysis.description import Description
from otfcbm.analysis.export import varied_concepts
from otfcbm.analysis.flow_path import flow_path
from otfcbm.analysis.probe import probe
from otfcbm.base.errors import InputError
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from visualization.dashboard.explaining import Mask, pixels_of
from visualization.dashboard.registry import Context, panel, provider
from visualization.dashboard.visit import Visit
from visualization.figures.matrices import flow_figure, region_matrix, strongest_concepts
from visualization.figures.overlays import Frame, data_uri

SIDE_BY_SIDE = 6
MOST_FOUND = 2
SMALL_SIDE = 260
COLUMNS = 30


@dataclass(frozen=True, eq=False)
class Gallery:
    frame: Frame
    pictures: dict[int, str]


@provider
def gallery(visit: Visit) -> Gallery:
    return visit.latest(
        _gallery, visit.base, visit.known_mask, visit.choices.raw, visit.state.drops_found
    )


@provider
def probed(visit: Visit) -> tuple[str, str]:
    """The phrase's heatmap, or why there is none. Either way the panel keeps its text box."""
    if not visit.choices.phrase.strip():
        return "", ""
    label = "Reading the phrase (the first one loads the text encoder)"
    try:
        arguments = (visit.base, visit.known_mask, visit.choices.phrase)
        return visit.memo.need(label, _probe_picture, *arguments), ""
    except InputError as error:
        return "", str(error)


@panel
def heatmaps(description: Description, gallery: Gallery, concept: int, raw: bool) -> Context:
    pictures = gallery.pictures
    if concept not in pictures:
        evidence = description.shown.spatial.evidence[:, concept]
        chosen = {concept: _heatmap(gallery.frame, evidence, raw)}
        pictures = dict(list(pictures.items())[: SIDE_BY_SIDE - 1]) | chosen
    return {"pictures": pictures}


@panel
def alignment(base: Explanation, concept: int, region: int, named_only: bool) -> Context:
    flow = flow_path(base, region)
    columns = strongest_concepts(base, COLUMNS, concept, named_only=named_only)
    plots = {
        "matrix": region_matrix(base, base.spatial.evidence, columns, 1, "evidence"),
        "flow": flow_figure(base, flow, region),
    }
    return {"plots": plots, "flow": flow, "columns": len(columns)}


@panel
def phrase(model: Model, phrase: str, probed: tuple[str, str]) -> Context:
    return {"measured": model.config.report.metrics.get("probe_pointing")}


def _gallery(e: Explanation, mask: Mask | None, raw: bool, named_only: bool) -> Gallery:
    frame = Frame.of(e, SMALL_SIDE, mask=pixels_of(mask))
    e = e.named_only() if named_only else e
    found = varied_concepts(e, MOST_FOUND, ~e.model.named)
    leading = [*varied_concepts(e, SIDE_BY_SIDE - len(found), e.model.named), *found]
    return Gallery(frame, {j: _heatmap(frame, e.spatial.evidence[:, j], raw) for j in leading})


def _heatmap(frame: Frame, values: np.ndarray, raw: bool) -> str:
    return data_uri(frame.with_heat(values, not raw))


def _probe_picture(e: Explanation, mask: Mask | None, phrase: str) -> str:
    return _heatmap(Frame.of(e, SMALL_SIDE, mask=pixels_of(mask)), probe(e, phrase), raw=False)
