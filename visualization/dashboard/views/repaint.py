"""Does it see colour? Repaint part of the photo, and watch which concepts follow."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from pydantic import Field

from otfcbm.analysis.deletion import checked_region
from otfcbm.base.errors import InputError
from otfcbm.data.paint import PAINTS
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation
from visualization.dashboard import painting
from visualization.dashboard.explaining import Corrections, Mask, pixels_of
from visualization.dashboard.painting import Paint, colour_concepts, paint_for, part_name
from visualization.dashboard.registry import Context, action, panel, provider
from visualization.dashboard.visit import FRAME_SIDE, Visit
from visualization.figures.overlays import Frame, data_uri, scaled

MOVERS = 4
OLD_COLOURS = 3
LEAST_MOVE = 0.05
Colour = Annotated[str, Field(pattern=f"^(#[0-9a-fA-F]{{6}}|{'|'.join(PAINTS)})$")]


@provider
def brush(visit: Visit) -> Paint:
    """The paint that is on or, until there is some, what the chosen concept suggests."""
    return visit.selection.paint or paint_for(visit.base, visit.concept)


@provider
def repainted(visit: Visit) -> Explanation | None:
    if (paint := visit.selection.paint) is None or not paint.regions:
        return None

    def result() -> Explanation:
        try:
            mask = visit.mask
        except InputError:  # Without SAM whole regions are painted, as the picture shows.
            mask = None
        return visit.memo.need("Painting", _painted, visit.base, paint, mask)

    return visit.if_ready(result)


@panel
def repaint(
    base: Explanation,
    frame: Frame,
    corrections: Corrections,
    paint: Paint | None,
    brush: Paint,
    repainted: Explanation | None,
) -> Context:
    model = base.model
    parts = dict.fromkeys(model.config.wiring.parts[j] for j in model.config.wiring.colour_concepts)
    context = {
        "paints": PAINTS,
        "parts": {part: name for part in parts if (name := part_name(model, part))},
        "part": part_name(model, brush.part),
    }
    if repainted is None:
        picture = frame.plain()
        for region in brush.regions:
            picture = frame.outlined(picture, region)
        return context | {"picture": data_uri(picture)}
    assert repainted.image is not None
    moves = repainted.detected - base.detected
    # A colour that failed to rise, or to fall, is the finding, so it is listed however it moved.
    colours = colour_concepts(model, brush.part)
    seen = np.maximum(base.detected, repainted.detected) >= PRESENT
    strongest = sorted(colours.values(), key=lambda j: -base.detected[j])[:OLD_COLOURS]
    own = [j for name, j in colours.items() if name == brush.colour or seen[j] or j in strongest]
    own.sort(key=lambda j: (j != colours.get(brush.colour), moves[j]))
    others = [j for j in np.argsort(-np.abs(moves), kind="stable").tolist() if j not in own]
    return context | {
        "picture": data_uri(scaled(repainted.image, FRAME_SIDE, frame.window)),
        "own": own,
        "rose": [j for j in others if moves[j] >= LEAST_MOVE][:MOVERS],
        "fell": [j for j in others if moves[j] <= -LEAST_MOVE][:MOVERS],
        "before": corrections(base),
        "after": corrections(repainted),
    }


@action
def paint_concept(visit: Visit, concept: int) -> None:
    visit.selection.paint = paint_for(visit.base, visit.model.concept_index(concept))


@action
def paint_part(visit: Visit, part: int) -> None:
    if not (concepts := list(colour_concepts(visit.model, part).values())):
        raise InputError("The model reads no colour on that part. Click its regions instead.")
    regions = painting.regions_near(visit.base, concepts)
    visit.selection.paint = replace(brush(visit), part=part, regions=regions)


@action
def paint_in(visit: Visit, colour: Colour) -> None:
    visit.selection.paint = replace(brush(visit), colour=colour)


@action
def toggle_region(visit: Visit, region: int) -> None:
    paint = brush(visit)
    regions = paint.regions ^ {checked_region(visit.base, region)}
    visit.selection.paint = replace(paint, regions=regions)


@action
def click_paint(visit: Visit, x: float, y: float) -> None:
    if (region := visit.frame.region_at(x, y)) is not None:
        toggle_region(visit, region)


@action
def wash(visit: Visit) -> None:
    visit.selection.paint = None


def _painted(e: Explanation, paint: Paint, mask: Mask | None) -> Explanation:
    return painting.painted(e, paint, pixels_of(mask))
