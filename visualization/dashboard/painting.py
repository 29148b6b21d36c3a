"""What to repaint for a concept: its part, the regions where that lies, and a telling colour."""

from dataclasses import dataclass

import numpy as np

from otfcbm.analysis.deletion import region_pixels, repaint_region
from otfcbm.data.paint import PAINTS
from otfcbm.data.records import PRESENT
from otfcbm.method.wiring import ANYWHERE, FOCUS
from otfcbm.model.bottleneck import Bottleneck
from otfcbm.model.explanation import Explanation

NEAR_BEST = 2.5  # in logits
VIVID = ("blue", "red", "yellow", "green")
OFF_SUBJECT_BELOW = 0.1  # of a region's area


@dataclass(frozen=True)
class Paint:
    part: int  # or ANYWHERE
    regions: frozenset[int]
    colour: str  # one of PAINTS, or "#rrggbb"


def paint_for(e: Explanation, concept: int) -> Paint:
    """In the concept's own colour if the photo lacks it, or else in one that the part lacks."""
    model = e.model
    part = part_of(model, concept)
    colours = colour_concepts(model, part)
    lacking = [name for name, j in colours.items() if e.detected[j] < PRESENT and name in PAINTS]
    own = [name for name in lacking if colours[name] == concept]
    colour = [*own, *(name for name in VIVID if name in lacking), *lacking, VIVID[0]][0]
    return Paint(part, regions_near(e, list(colours.values()) or [concept]), colour)


def part_of(model: Bottleneck, concept: int) -> int:
    wiring = model.config.wiring
    if model.named[concept]:
        return wiring.parts[concept]
    return wiring.found_parts[(concept - wiring.named_count) // len(model.classes)]


def part_name(model: Bottleneck, part: int) -> str:
    return "" if part in (ANYWHERE, FOCUS) else model.config.wiring.part_names[part]


def colour_concepts(model: Bottleneck, part: int) -> dict[str, int]:
    """The concepts that read a part's colour, by that colour. The first of any two is taken."""
    wiring, found = model.config.wiring, dict[str, int]()
    for j in wiring.colour_concepts:
        if wiring.parts[j] == part:
            found.setdefault(wiring.colours[j], j)
    return found


def regions_near(e: Explanation, concepts: list[int]) -> frozenset[int]:
    """Those near the best for any of the concepts: each colour favours its own piece of a part."""
    alignment = e.spatial.alignment[:, concepts]
    scales = e.model.network.readout.log_scale[concepts].exp().numpy()
    gaps = ((alignment.max(0) - alignment) * scales).min(1)
    return frozenset(np.flatnonzero(gaps <= NEAR_BEST).tolist())


def painted(e: Explanation, paint: Paint, subject: np.ndarray | None) -> Explanation:
    """Paint stays on the subject, unless a region was chosen that lies off it, as a logo may."""
    if subject is not None:
        pixels = [region_pixels(e, region) for region in paint.regions]
        off = [one for one in pixels if (one & subject).sum() < OFF_SUBJECT_BELOW * one.sum()]
        subject = np.logical_or.reduce([subject, *off])
    return repaint_region(e, sorted(paint.regions), paint.colour, subject)
