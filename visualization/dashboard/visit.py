"""One browser tab's state, and the explanations that follow from it."""

import functools
import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from otfcbm.analysis.export import leading_concepts
from otfcbm.base.errors import InputError
from otfcbm.data.backgrounds import Fill, swap_background
from otfcbm.data.boxes import WHOLE, Box
from otfcbm.encoders.cutout import Click, Cutout
from otfcbm.encoders.finder import find_subject
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from otfcbm.model.spatial import Plan
from visualization.dashboard.choices import Choices
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Example, Source
from visualization.dashboard.training_job import TrainingJob
from visualization.dashboard.work import Memo
from visualization.figures.overlays import Frame

T = TypeVar("T")
FRAME_SIDE = 560
NO_SUBJECT = "SAM found no subject. In the Background view, click on it in the left picture."


@dataclass(frozen=True, eq=False)
class Mask:
    pixels: np.ndarray


class Visit:
    def __init__(self, resources: Resources) -> None:
        self.resources, self.lock, self.last_seen = resources, threading.Lock(), time.monotonic()
        self.memo, self.choices = Memo(resources.queue, size=16), Choices()
        self.models = tuple(resources.models)
        self.model = self.models[0]
        self.notice, self.replaces_expired = "", False
        self.awaited: list[Future[Any] | None] = []
        self.picture: Source | None = None
        self.archive: tuple[str, bytes] | None = None
        self.training: TrainingJob | None = None
        self.pinned: tuple[tuple[str, Explanation], ...] = ()
        self.removed: frozenset[int] = frozenset()
        self.sent: dict[str, tuple[str, tuple[Any, ...]]] = {}
        self._latest: dict[Callable[..., Any], tuple[tuple[Hashable, ...], Any]] = {}
        self.open(next(iter(resources.examples_for(self.model)), Source(None, "")))

    def open(self, source: Source, box: Box | None = None) -> None:
        """Start on another input. Nothing that was said of the last one carries over."""
        self.source, self.box = source, box
        self.clicks: tuple[Click, ...] = ()
        self.edits: tuple[tuple[int, float], ...] = ()
        self.ranked_with: tuple[tuple[int, float], ...] = ()
        self.chosen_concept: int | None = None
        self.chosen_region: int | None = None
        self.chosen_classes: tuple[int | None, int | None] = (None, None)
        self.hovered: int | None = None
        self.choices.phrase = ""
        self.choices.replaced = self.choices.blanking = self.choices.stressing = False
        self.memo.clear()
        self._latest.clear()

    def use(self, model: Model) -> None:
        self.model, self.removed = model, frozenset()
        self.choices.search, self.choices.overlay = "", "heatmap"
        self.choices.lambda_bg = self.choices.epsilon = self.choices.tau = None
        fallback = next(iter(self.resources.examples_for(model)), self.source)
        self.open(self.source if self.source.photo is not None else fallback)

    def latest(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """A cheap result, kept so that panels can tell by identity that it has not changed."""
        if function not in self._latest or self._latest[function][0] != arguments:
            self._latest[function] = (arguments, function(*arguments))
        result: T = self._latest[function][1]
        return result

    def keep_edits(self, edited: Explanation) -> None:
        self.edits = tuple(edited.edits.items())

    def close(self) -> None:
        self.memo.clear()
        if self.training is not None:
            self.training.cancel()

    @property
    def has_own_work(self) -> bool:
        uploaded = not isinstance(self.source, Example)
        return bool(uploaded or self.edits or self.pinned or self.training)

    @property
    def original(self) -> Explanation:
        """The input as it came, with no edits."""
        text = self.choices.text if self.model.config.reads_text else None
        if text is not None and not text.strip():
            raise InputError("This model reads text. Type some in the box and press Enter.")
        shared = isinstance(self.source, Example) and self.box is None and text is None
        memo = self.resources.example_memo if shared else self.memo
        return memo.need("Explaining", _explain, self.model, self.source, text, self.box)

    @property
    def mask(self) -> Mask:
        cutout = self.latest(_cutout_maker, self.resources, self.original, self.box)
        return self.memo.need("Finding the subject", _mask, cutout, self.clicks)

    @property
    def swapped(self) -> Explanation:
        """The photo on its new background, in the same box, with no edits."""
        fill = self.choices.fill
        colour = self.choices.colour if fill == "colour" else ""
        picture = self.picture if fill == "picture" else None
        arguments = (self.original, self.mask, fill, colour, picture)
        return self.memo.need("Replacing the background", _swap, *arguments)

    @property
    def base(self) -> Explanation:
        awaits_picture = self.choices.fill == "picture" and self.picture is None
        if self.choices.replaced and self.model.has_regions and not awaits_picture:
            try:
                return self.swapped
            except InputError as error:
                self.choices.replaced, self.notice = False, str(error)
        return self.original

    @property
    def shown(self) -> Explanation:
        return self.latest(_edited, self.base, self.edits)

    @property
    def frame(self) -> Frame:
        return self.latest(_frame, self.base)

    @property
    def plan(self) -> Plan:
        choices = self.choices
        settings = (choices.lambda_bg, choices.epsilon, choices.tau)
        return self.latest(Explanation.solve_plan, self.base, *settings)

    @property
    def concept(self) -> int:
        if self.chosen_concept is not None:
            return self.chosen_concept
        return self.latest(_opening_concept, self.original)

    @property
    def region(self) -> int:
        """The chosen region or, until there is one, the chosen concept's best."""
        if self.chosen_region is not None:
            return self.chosen_region
        return int(self.base.spatial.alignment[:, self.concept].argmax())

    @property
    def pair(self) -> tuple[int, int]:
        """The two classes being compared: the leader and runner-up unless others are chosen."""
        ranking, (first, second) = self.shown.ranking.tolist(), self.chosen_classes
        first = next(c for c in (first, *ranking) if c is not None)
        return first, next(c for c in (second, *ranking) if c is not None and c != first)


def _explain(model: Model, source: Source, text: str | None, box: Box | None) -> Explanation:
    return model.explain(source.photo if model.config.reads_images else None, text=text, box=box)


def _cutout_maker(resources: Resources, e: Explanation, box: Box | None) -> Callable[[], Cutout]:
    """Loading SAM takes seconds, so it is left to the worker that wants the first mask."""

    @functools.cache
    def make() -> Cutout:
        assert e.image is not None
        subject = (e.layout and e.layout.subject) or find_subject(e.image, box or WHOLE)
        return Cutout(resources.sam(), e.image, subject)

    return make


def _mask(cutout: Callable[[], Cutout], clicks: tuple[Click, ...]) -> Mask:
    return Mask(cutout().mask(clicks))


def _swap(
    e: Explanation, mask: Mask, fill: Fill, colour: str, picture: Source | None
) -> Explanation:
    assert e.image is not None
    if not mask.pixels.any():
        raise InputError(NO_SUBJECT)
    if fill == "picture" and picture is None:
        raise InputError("Choose a picture for the background.")
    backdrop = picture.photo if picture else None
    swapped = swap_background(e.image, mask.pixels, fill, colour=colour, picture=backdrop)
    return e.model.explain(swapped, box=e.box)


def _edited(e: Explanation, edits: tuple[tuple[int, float], ...]) -> Explanation:
    return e.edit(dict(edits)) if edits else e


def _frame(e: Explanation) -> Frame:
    return Frame.of(e, FRAME_SIDE)


def _opening_concept(e: Explanation) -> int:
    return e.model.concept_index(next(iter(leading_concepts(e, 1)), int(e.detected.argmax())))
