"""Dataset: the model over a whole data set."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from otfcbm.analysis.fixes import fixed_model
from otfcbm.base.progress import reporting
from otfcbm.data.boxes import WHOLE
from otfcbm.data.images import read_image
from otfcbm.data.records import PRESENT, Record
from otfcbm.model.explanation import NO_CLASS
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, panel, provider
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Source
from visualization.dashboard.views.header import Index, open_input
from visualization.dashboard.visit import Visit
from visualization.figures.overlays import data_uri, scaled

if TYPE_CHECKING:
    from otfcbm.evaluation.survey import Survey

CARDS_A_PAGE = 24
EXTREMES = 6
CONFUSIONS = 30


@dataclass(frozen=True, eq=False)
class RecordSource(Source):
    image: object  # the record's own, which is the same in every survey


@dataclass(frozen=True)
class CardPage:
    cards: list[tuple[int, str | None]]  # a position in the survey, and its thumbnail
    number: int
    count: int

    @classmethod
    def of(cls, found: "Survey", positions: Sequence[int], number: int) -> "CardPage":
        count = max(1, -(-len(positions) // CARDS_A_PAGE))
        start = number % count * CARDS_A_PAGE
        return cls(_cards(found, positions[start : start + CARDS_A_PAGE]), number % count, count)


@provider
def lacking_classes(visit: Visit) -> tuple[str | None, ...]:
    """For each model, a class of the data's that it lacks, or None if the data fit it."""
    return visit.latest(_lacking_classes, visit.resources, visit.models)


@provider
def surveyed(visit: Visit) -> "Survey | None":
    resources = visit.resources
    if resources.dataset is None or lacking_classes(visit)[visit.models.index(visit.model)]:
        return None
    label = resources.survey_progress or "Running the model over the data set"
    arguments = (resources, visit.model, visit.choices.whole_dataset)
    found = resources.survey_memo.need(label, _survey, *arguments)
    return visit.latest(_as_decided, found, visit.model, visit.state.drops_found)


@panel
def dataset(
    resources: Resources,
    model: Model,
    models: tuple[Model, ...],
    lacking_classes: tuple[str | None, ...],
    surveyed: "Survey | None",
    whole_dataset: bool,
    example_class: int | None,
    example_page: int,
    named_only: bool,
) -> Context:
    if resources.dataset is None:
        return {}
    if surveyed is None:
        fitting = [(i, one) for i, one in enumerate(models) if lacking_classes[i] is None]
        return {"lacking": lacking_classes[models.index(model)], "fitting": fitting}
    wanted = ~surveyed.correct if example_class is None else surveyed.labels == example_class
    errors_first = sorted(np.flatnonzero(wanted).tolist(), key=surveyed.correct.__getitem__)
    return {
        "no_answer": np.where(_is_silent(surveyed, model, named_only), NO_CLASS, "unfamiliar"),
        "total": len(resources.dataset.records),
        "tested": len(resources.dataset.part("test")),
        "notes": (*resources.dataset.notes, *surveyed.skipped),
        "page": CardPage.of(surveyed, errors_first, example_page),
        "confusions": surveyed.confusions()[:CONFUSIONS],
    }


@panel
def extremes(model: Model, surveyed: "Survey | None", concept: int) -> Context:
    ends = surveyed.extremes(concept, EXTREMES) if surveyed else ()
    return {"ends": [_cards(surveyed, positions.tolist()) for positions in ends if surveyed]}


@action
def list_class(visit: Visit, label: int | None = None) -> None:
    """List one class's examples, or with none the errors of all."""
    visit.choices.example_class = None if label is None else visit.model.class_index(label)
    visit.choices.example_page = 0


@action
def open_record(visit: Visit, position: Index) -> None:
    """The edits stay, since they are the fix being tried on the data. So does the concept."""
    if (found := surveyed(visit)) is None:
        return
    record, state, concept = found.records[position], visit.state, visit.selection.chosen_concept
    is_open = isinstance(state.source, RecordSource) and state.source.image is record.image
    if not (is_open and state.text == (record.text or "")):
        name = record.image.name if isinstance(record.image, Path) else f"Example {position + 1}"
        photo = None if record.image is None else read_image(record.image)
        caption = f"{name}, labelled {visit.model.classes[record.label]}"
        source = RecordSource(photo, caption, record.image)
        is_given = visit.resources.dataset is not None and visit.resources.dataset.has_boxes
        open_input(visit, source, record.text or "", record.box if is_given else None, state.edits)
    visit.selection.chosen_concept, visit.selection.chosen_classes = concept, (None, record.label)


def _lacking_classes(resources: Resources, models: tuple[Model, ...]) -> tuple[str | None, ...]:
    if resources.dataset is None:
        return ()
    from otfcbm.evaluation.survey import missing_class

    return tuple(missing_class(model, resources.dataset) for model in models)


def _survey(resources: Resources, model: Model, everything: bool) -> "Survey":
    from otfcbm.evaluation.survey import survey

    def show(progress: str) -> None:
        if resources.closing.is_set():
            raise CancelledError
        resources.survey_progress = progress

    assert resources.dataset is not None
    try:
        return survey(model, resources.dataset, reporting(show), everything=everything)
    finally:
        resources.survey_progress = ""


def _as_decided(found: "Survey", model: Model, named_only: bool) -> "Survey":
    """Under the switch. An example that shows no concept is, like an unfamiliar one, not named."""
    if named_only:
        found = replace(found, predicted=found.predicted_by(fixed_model(model, {}, (), True)))
    return replace(found, unfamiliar=found.unfamiliar | _is_silent(found, model, named_only))


def _is_silent(found: "Survey", model: Model, named_only: bool) -> np.ndarray:
    return found.activations[:, model.named | (not named_only)].max(1) < PRESENT


def _cards(found: "Survey", positions: Sequence[int]) -> list[tuple[int, str | None]]:
    return [(position, _thumbnail(found.records[position])) for position in positions]


@lru_cache(maxsize=1024)
def _thumbnail(record: Record) -> str | None:
    if record.image is None:
        return None
    return data_uri(scaled(read_image(record.image), 128, record.box or WHOLE))
