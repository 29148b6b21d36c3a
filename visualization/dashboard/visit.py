"""One browser tab: its state, and the explanations that follow from it."""

import contextlib
import threading
import uuid
import zlib
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import replace
from typing import Any, TypeVar

from otfcbm.analysis.description import Description, compared_pair
from otfcbm.analysis.fixes import without_concepts
from otfcbm.base.errors import InputError
from otfcbm.encoders.cutout import Cutout
from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from otfcbm.model.spatial import Plan
from visualization.dashboard import explaining
from visualization.dashboard.choices import Choices, Selection
from visualization.dashboard.explaining import Corrections, Mask, pixels_of
from visualization.dashboard.history import History
from visualization.dashboard.notices import Notice
from visualization.dashboard.presence import Presence
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Example, Source
from visualization.dashboard.state import State
from visualization.dashboard.training_runs import TrainingRuns
from visualization.dashboard.work import Memo, Pending
from visualization.figures.overlays import Frame

T = TypeVar("T")
FRAME_SIDE = 560
NO_SUBJECT = "SAM found no subject. In the Background view, click on it in the left picture."
NO_PICTURE = "No picture is chosen. Choose one in the Background view, or another background."


class Visit:
    def __init__(self, resources: Resources, notice: Notice | None = None) -> None:
        self.resources, self.lock, self.presence = resources, threading.Lock(), Presence()
        self.notice, self.training = notice, TrainingRuns()
        model = resources.models[0]
        source = next(iter(resources.examples_for(model)), Source(None, ""))
        self.history = History(State(model, source))
        self.choices, self.selection = Choices(), Selection()
        # Names this model and input. An action that was aimed at another scene is dropped.
        self.scene = f"{zlib.crc32(model.name.encode()):x}"
        self.changes_made = 0

        self.memo = Memo(resources.queue, size=16)
        self.trials = Memo(resources.queue, size=48)  # A check's many results must not evict those.
        self.awaited: list[Future[Any] | None] = []
        self.sent: dict[str, tuple[str, tuple[Any, ...]]] = {}
        self._latest: dict[Callable[..., Any], tuple[tuple[Hashable, ...], Any]] = {}

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def model(self) -> Model:
        return self.state.model

    @property
    def models(self) -> tuple[Model, ...]:
        return (*self.resources.models, *self.training.models)

    @property
    def has_own_work(self) -> bool:
        steps = self.history.past or self.history.undone
        return bool(steps or self.training.archive or self.choices.typed_concepts)

    def change(
        self, label: str, state: State | None = None, *, merge: bool = False, **fields: Any
    ) -> None:
        """The only way to a new state, so that all can be undone. `label` completes "Undo ..."."""
        state = replace(state or self.state, **fields)
        if state != self.state:
            self.move(lambda: self.history.record(label, state, merge))

    def move(self, step: Callable[[], None]) -> None:
        """Take a step through the history, and drop what was only true before it."""
        old = self.state
        step()
        new = self.state
        self.clear_notice()
        if old.view_of_photo != new.view_of_photo:  # Regions are found, and numbered, anew.
            self.selection.chosen_region = self.selection.paint = None
        if old.model is not new.model:
            self.notice, self.choices.search, self.choices.example_class = None, "", None
            self.choices.lambda_bg = self.choices.epsilon = self.choices.tau = None
        if (old.model, old.source, old.text) != (new.model, new.source, new.text):
            self.scene, self.selection = uuid.uuid4().hex[:8], Selection()
            self.choices.stressing = False
            self.memo.clear()
            self.trials.clear()
            self._latest.clear()

    def clear_notice(self) -> None:
        if self.notice is not None and not self.notice.lasts:
            self.notice = None

    def close(self) -> None:
        self.memo.clear()
        self.trials.clear()
        self.training.cancel()

    def latest(self, function: Callable[..., T], *arguments: Hashable) -> T:
        """A cheap result, kept so that panels can tell by identity that it has not changed."""
        if function not in self._latest or self._latest[function][0] != arguments:
            self._latest[function] = (arguments, function(*arguments))
        result: T = self._latest[function][1]
        return result

    def if_ready(self, result: Callable[[], T]) -> T | None:
        """For a panel that shows what it has meanwhile. The page asks again when there is more."""
        try:
            return result()
        except Pending as pending:
            self.awaited.append(pending.future)
            return None

    @property
    def original(self) -> Explanation:
        """The input as it came, with no edits."""
        source, box = self.state.source, self.state.box
        text = self.state.text if self.model.config.reads_text else None
        if text is not None and not text.strip():
            raise InputError("This model reads text. Type some in the box and press Enter.")
        is_common = isinstance(source, Example) and box is None and text is None
        shared = is_common and self.model in self.resources.models
        memo = self.resources.example_memo if shared else self.memo
        return memo.need("Explaining", explaining.explain, self.model, source, text, box)

    @property
    def mask(self) -> Mask:
        arguments = (self._cutout, self.state.clicks)
        return self.memo.need("Finding the subject", explaining.mask, *arguments)

    @property
    def known_mask(self) -> Mask | None:
        """Heatmaps use the mask once something has needed it, and never wait for it."""
        return self.memo.known(explaining.mask, self._cutout, self.state.clicks)

    @property
    def _cutout(self) -> Callable[[], Cutout]:
        return self.latest(explaining.cutout_maker, self.resources, self.original, self.state.box)

    @property
    def swapped(self) -> Explanation:
        """The photo on its new background, in the same box, with no edits."""
        fill = self.state.fill
        colour = self.state.colour if fill == "colour" else ""
        picture = self.state.picture if fill == "picture" else None
        if fill == "picture" and picture is None:
            raise InputError(NO_PICTURE)
        if not self.mask.pixels.any():
            raise InputError(NO_SUBJECT)
        arguments = (self.original, self.mask, fill, colour, picture)
        return self.memo.need("Replacing the background", explaining.swap, *arguments)

    @property
    def base(self) -> Explanation:
        """With the background replaced, if that was asked for and can be done. No edits."""
        if self.state.replaced and self.model.has_regions:
            with contextlib.suppress(InputError):  # The notice says why not.
                return self.swapped
        return self.original

    @property
    def corrections(self) -> Corrections:
        model, removed = self.model, self.state.removed
        deciding = self.latest(without_concepts, model, removed) if removed else model
        return Corrections(deciding, self.state.edits, self.state.drops_found)

    @property
    def shown(self) -> Explanation:
        return self.latest(Corrections.__call__, self.corrections, self.base)

    @property
    def description(self) -> Description:
        """The explanation as it stands, for every panel and export that states a result."""
        state, shown, base = self.state, self.shown, self.base
        pair = compared_pair(shown, *self.selection.chosen_classes)
        fill = state.colour if state.fill == "colour" else state.fill
        background = None if base is self.original else fill
        made_with = (state.removed, background, state.clicks, state.box)
        return self.latest(_described, self.known_mask, shown, base, pair, *made_with)

    @property
    def frame(self) -> Frame:
        return self.latest(_zoomed_frame, self.base, self.known_mask)

    @property
    def plan(self) -> Plan:
        choices = self.choices
        settings = (choices.lambda_bg, choices.epsilon, choices.tau)
        return self.latest(Explanation.solve_plan, self.base, *settings)

    @property
    def concept(self) -> int:
        if self.selection.chosen_concept is not None:
            return self.selection.chosen_concept
        return self.latest(explaining.opening_concept, self.original)

    @property
    def region(self) -> int:
        """The chosen region or, until there is one, the chosen concept's best."""
        if self.selection.chosen_region is not None:
            return self.selection.chosen_region
        return int(self.base.spatial.alignment[:, self.concept].argmax())


def _described(mask: Mask | None, *fields: Any) -> Description:
    return replace(Description(*fields), subject=pixels_of(mask))


def _zoomed_frame(e: Explanation, mask: Mask | None) -> Frame:
    return Frame.of(e, FRAME_SIDE, mask=pixels_of(mask))
