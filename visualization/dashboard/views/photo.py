"""The photo, with one overlay. A click picks a region, and a drag draws the box."""

from collections.abc import Sequence

import numpy as np

from otfcbm.analysis.deletion import checked_region
from otfcbm.analysis.description import marked
from otfcbm.data.boxes import Box, area, checked_box, clipped, crop, from_window
from otfcbm.data.paint import PAINTS
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from otfcbm.model.spatial import Plan
from visualization.dashboard.explaining import Mask, pixels_of
from visualization.dashboard.painting import paint_for, part_name
from visualization.dashboard.registry import Context, action, panel, provider
from visualization.dashboard.sources import Source
from visualization.dashboard.visit import FRAME_SIDE, Visit
from visualization.figures.overlays import Frame, data_uri, scaled, with_mask

OVERVIEW_SIDE = 200
OVERVIEW_BELOW = 0.8  # of the photo's area


@provider
def viewport(visit: Visit) -> Frame | None:
    if not visit.model.has_regions:
        return None
    return (
        visit.frame
        if visit.choices.zoom
        else visit.latest(_whole_frame, visit.base, visit.known_mask)
    )


@provider
def overview(visit: Visit) -> str | None:
    """The whole photo, small, when the zoom hides enough of it to hold another subject."""
    frame = viewport(visit)
    is_needed = frame is not None and area(frame.window) < OVERVIEW_BELOW
    return visit.latest(_small_photo, visit.base) if is_needed else None


@provider
def layer(visit: Visit) -> tuple[Explanation, int, int | None, Mask | Plan | None] | None:
    """What the chosen overlay needs, and nothing that would make it wait for more."""
    if not visit.model.has_regions:
        return None
    overlay = visit.choices.overlay
    extra = visit.mask if overlay == "mask" else visit.plan if overlay == "plan" else None
    return visit.base, visit.concept, visit.selection.chosen_region, extra


@panel
def photo(
    model: Model,
    source: Source,
    viewport: Frame | None,
    overview: str | None,
    layer: tuple[Explanation, int, int | None, Mask | Plan | None] | None,
    overlay: str,
    raw: bool,
    zoom: bool,
    box: Box | None,
    text: str,
) -> Context:
    if viewport is None or layer is None:
        plain = source.photo if model.config.reads_images else None
        return {"picture": None if plain is None else data_uri(scaled(plain, FRAME_SIDE))}
    e, concept, region, extra = layer
    if isinstance(extra, Mask):
        inside = crop(extra.pixels.astype(np.uint8) * 255, viewport.window, viewport.size)
        picture = with_mask(viewport.photo, inside > 127)
    elif isinstance(extra, Plan):
        picture = viewport.with_mass(extra.mass[:, concept] / extra.mass.max(), not raw)
    elif overlay == "heatmap":
        picture = viewport.with_heat(e.spatial.evidence[:, concept], not raw)
    else:
        picture = viewport.region_picture if overlay == "regions" else viewport.plain()
    if region is not None:
        picture = viewport.outlined(picture, region)
    ranked = [] if region is None else concepts_in(e, region)
    paint = paint_for(e, concept)
    return {
        "picture": data_uri(picture),
        "concept": concept,
        "region": region,
        "held": [marked(e, j) for j in ranked if e.spatial.evidence[region, j] >= PRESENT][:4],
        "part": part_name(model, paint.part),
        "paint_colour": paint.colour,
        "paint_code": PAINTS[paint.colour],
        "peak": extra.mass.max() if isinstance(extra, Plan) else None,
    }


@action
def pick_region(visit: Visit, region: int) -> None:
    visit.selection.chosen_region = checked_region(visit.base, region)


@action
def click_photo(visit: Visit, x: float, y: float) -> None:
    _click(visit, viewport(visit), x, y)


@action
def click_regions(visit: Visit, x: float, y: float) -> None:
    _click(visit, visit.frame, x, y)


@action
def draw_box(visit: Visit, edges: Sequence[float]) -> None:
    if (frame := viewport(visit)) is not None:
        box = checked_box(from_window(checked_box(clipped(edges)), frame.window))
        visit.change("the new box", box=box)


@action
def find_box(visit: Visit) -> None:
    visit.change("resetting the box", box=None)


def concepts_in(e: Explanation, region: int) -> list[int]:
    """Concepts by their evidence in a region, and then by how far it leads the other regions."""
    alignment = e.spatial.alignment
    lead = alignment[region] - np.delete(alignment, region, axis=0).max(0)
    return np.lexsort((-lead, -e.spatial.evidence[region].round(2))).tolist()


def _click(visit: Visit, frame: Frame | None, x: float, y: float) -> None:
    if frame is not None:
        visit.selection.chosen_region = frame.region_at(x, y)


def _whole_frame(e: Explanation, mask: Mask | None) -> Frame:
    return Frame.of(e, FRAME_SIDE, zoom=False, mask=pixels_of(mask))


def _small_photo(e: Explanation) -> str:
    assert e.image is not None
    return data_uri(scaled(e.image, OVERVIEW_SIDE))
