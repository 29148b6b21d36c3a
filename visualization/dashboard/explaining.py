"""The steps from a visitor's state to an explanation. Their arguments are the keys of a memo."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from otfcbm.analysis.export import leading_concepts
from otfcbm.data.backgrounds import Fill, swap_background
from otfcbm.data.boxes import WHOLE, Box
from otfcbm.encoders.cutout import Click, Cutout
from otfcbm.encoders.finder import find_subject
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Source
from visualization.dashboard.state import Edits


@dataclass(frozen=True, eq=False)
class Mask:
    pixels: np.ndarray


def explain(model: Model, source: Source, text: str | None, box: Box | None) -> Explanation:
    return model.explain(source.photo if model.config.reads_images else None, text=text, box=box)


def cutout_maker(resources: Resources, e: Explanation, box: Box | None) -> Callable[[], Cutout]:
    """Loading SAM takes seconds, so it is left to the worker that wants the first mask."""

    @functools.cache
    def make() -> Cutout:
        assert e.image is not None
        subject = (e.layout and e.layout.subject) or find_subject(e.image, box or WHOLE)
        return Cutout(resources.sam(), e.image, subject)

    return make


def mask(cutout: Callable[[], Cutout], clicks: tuple[Click, ...]) -> Mask:
    return Mask(cutout().mask(clicks))


def swap(
    e: Explanation, subject: Mask, fill: Fill, colour: str, picture: Source | None
) -> Explanation:
    assert e.image is not None
    backdrop = picture.photo if picture else None
    swapped = swap_background(e.image, subject.pixels, fill, colour=colour, picture=backdrop)
    return e.model.explain(swapped, box=e.box)


@dataclass(frozen=True)
class Corrections:
    """A visitor's edits, removals and switch, to apply to any explanation from their model."""

    model: Model  # without the removed concepts
    edits: Edits
    named_only: bool = False

    def __call__(self, e: Explanation) -> Explanation:
        if self.model is e.model and not self.edits and not self.named_only:
            return e
        return replace(e, model=self.model, uses_found=not self.named_only).edit(dict(self.edits))


def opening_concept(e: Explanation) -> int:
    """A named one, whose heatmap a newcomer can check by eye."""
    strongest = int(e.detected[e.model.named].argmax())
    return e.model.concept_index(next(iter(leading_concepts(e, 1, e.model.named)), strongest))


def pixels_of(mask: Mask | None) -> np.ndarray | None:
    return mask.pixels if mask is not None and mask.pixels.any() else None
