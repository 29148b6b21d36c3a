"""Dataset: the model over a whole data set, and what a fix would do there."""

import shutil
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from otfcbm.analysis.fixes import fixed_model
from otfcbm.base.errors import InputError
from otfcbm.base.progress import reporting
from otfcbm.data.boxes import WHOLE
from otfcbm.data.images import read_image
from otfcbm.data.records import Record
from otfcbm.model.model import Model
from otfcbm.model.storage import save_model
from visualization.dashboard.registry import Context, action, download, panel, provider
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Source
from visualization.dashboard.visit import Visit
from visualization.figures.overlays import data_uri, scaled

if TYPE_CHECKING:
    from otfcbm.evaluation.survey import Survey

ERRORS_A_PAGE = 24
EXTREMES = 6
CONFUSIONS = 30


@provider
def surveyed(visit: Visit) -> "Survey | None":
    resources = visit.resources
    if resources.dataset is None:
        return None
    label = resources.survey_progress or "Running the model over the data set"
    return resources.survey_memo.need(label, _survey, resources, visit.model)


@panel
def dataset(model: Model, surveyed: "Survey | None", error_page: int) -> Context:
    if surveyed is None:
        return {}
    wrong = np.flatnonzero(~surveyed.correct).tolist()
    pages = max(1, -(-len(wrong) // ERRORS_A_PAGE))
    page = error_page % pages
    return {
        "errors": _cards(surveyed, wrong[page * ERRORS_A_PAGE :][:ERRORS_A_PAGE]),
        "page": page,
        "pages": pages,
        "confusions": surveyed.confusions()[:CONFUSIONS],
    }


@panel
def extremes(model: Model, surveyed: "Survey | None", concept: int) -> Context:
    ends = surveyed.extremes(concept, EXTREMES) if surveyed else ()
    return {"ends": [_cards(surveyed, positions.tolist()) for positions in ends if surveyed]}


@panel
def fix(
    model: Model,
    surveyed: "Survey | None",
    edits: tuple[tuple[int, float], ...],
    removed: frozenset[int],
    concept: int,
) -> Context:
    if surveyed is None or not (edits or removed):
        return {"outcome": None}
    return {"outcome": surveyed.replay(fixed_model(model, dict(edits), removed))}


@action
def open_record(visit: Visit, position: int) -> None:
    if (found := surveyed(visit)) is not None:
        record = found.records[position]
        name = record.image.name if isinstance(record.image, Path) else f"Example {position + 1}"
        photo = None if record.image is None else read_image(record.image)
        visit.choices.text = record.text or ""
        visit.open(
            Source(photo, f"{name}, labelled {visit.model.classes[record.label]}"), record.box
        )
        visit.chosen_classes = (None, record.label)


@action
def toggle_removal(visit: Visit, concept: int) -> None:
    visit.removed ^= {visit.model.concept_index(concept)}


@download
def fixed(visit: Visit) -> Callable[[], tuple[str, bytes]]:
    if not (visit.edits or visit.removed):
        raise InputError("There is no fix to save. Edit or remove a concept first.")
    return partial(zipped, fixed_model(visit.model, dict(visit.edits), visit.removed), "fixed")


def zipped(model: Model, name: str) -> tuple[str, bytes]:
    with tempfile.TemporaryDirectory() as folder:
        save_model(model, Path(folder, name))
        archive = shutil.make_archive(str(Path(folder, name)), "zip", folder, name)
        return f"{name}.zip", Path(archive).read_bytes()


def _survey(resources: Resources, model: Model) -> "Survey":
    from otfcbm.evaluation.survey import survey

    def show(progress: str) -> None:
        if resources.closing.is_set():
            raise CancelledError
        resources.survey_progress = progress

    assert resources.dataset is not None
    return survey(model, resources.dataset, reporting(show))


def _cards(found: "Survey", positions: Sequence[int]) -> list[tuple[int, str | None]]:
    return [(position, _thumbnail(found.records[position])) for position in positions]


@lru_cache(maxsize=1024)
def _thumbnail(record: Record) -> str | None:
    if record.image is None:
        return None
    return data_uri(scaled(read_image(record.image), 128, record.box or WHOLE))
