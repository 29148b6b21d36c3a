"""Train: a model from a zip of class folders and a typed list of concepts."""

import io
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import PurePath

from otfcbm.base.errors import InputError
from otfcbm.data import archives
from otfcbm.model.model import Model
from visualization.dashboard.model_files import unused_name, zipped
from visualization.dashboard.notices import Notice, Offer
from visualization.dashboard.registry import (
    Context,
    download,
    general_action,
    panel,
    provider,
    upload,
)
from visualization.dashboard.views.header import Index
from visualization.dashboard.visit import Visit


@provider
def run_status(visit: Visit) -> tuple[str, bool]:
    return visit.training.status, visit.training.is_running


@provider
def understood(visit: Visit) -> tuple[str, ...]:
    return visit.training.job.understood if visit.training.job else ()


@provider
def archive_name(visit: Visit) -> str:
    return visit.training.archive[0] if visit.training.archive else ""


@provider
def own_models(visit: Visit) -> tuple[tuple[int, Model], ...]:
    """Those that this visitor trained, by their place in the list. Nobody else sees them."""
    return tuple(enumerate(visit.models))[len(visit.resources.models) :]


@panel
def train(
    archive_name: str,
    model_name: str,
    typed_concepts: str,
    run_status: tuple[str, bool],
    understood: tuple[str, ...],
    own_models: tuple[tuple[int, Model], ...],
    model: Model,
) -> Context:
    return {"limits": archives, "default_name": _default_name(archive_name)}


@upload
def archive(visit: Visit, name: str, content: bytes) -> None:
    _check_allowed(visit)
    if not zipfile.is_zipfile(io.BytesIO(content)):
        raise InputError(f"'{name[:200]}' is not a zip. Zip one folder of photos for each class.")
    visit.training.archive = (name, content)


@general_action
def start_training(visit: Visit) -> None:
    _check_allowed(visit)
    runs, choices = visit.training, visit.choices
    if runs.archive is None:
        raise InputError("Choose a zip of class folders first.")
    if runs.is_running:
        return
    runs.collect()  # A run that has only just ended must not lose its model to this one.
    file_name, content = runs.archive
    wanted = choices.model_name.strip() or _default_name(file_name)
    name = unused_name(wanted, [model.name for model in visit.models])
    slot = visit.resources.training_slot
    runs.job, visit.notice = slot.start(name, content, choices.typed_concepts, visit.presence), None


@general_action
def cancel_training(visit: Visit) -> None:
    visit.training.cancel()
    visit.training.collect()  # They know, so it needs no announcement.


@download
def trained(visit: Visit, index: Index) -> Callable[[], tuple[str, bytes]]:
    if (model := dict(own_models(visit)).get(index)) is None:
        raise InputError("There is no trained model to download.")
    return partial(zipped, model)


def announce_ended_run(visit: Visit) -> None:
    """The new model is offered, not opened: its user may be in the middle of something."""
    if (job := visit.training.collect()) is None:
        return
    visit.changes_made += 1
    if job.model is None:
        visit.notice = Notice(f"“{job.name}” was not trained. {job.status}", lasts=True)
    else:
        offer = Offer("Open it", "pick_model", (visit.models.index(job.model),))
        text = f"“{job.name}” is trained. To keep it, download it from the Train view."
        visit.notice = Notice(text, offer, is_problem=False, lasts=True)


def _default_name(file_name: str) -> str:
    return PurePath(file_name).stem[:60] or "my model"


def _check_allowed(visit: Visit) -> None:
    if not visit.resources.options.allows_training:
        raise InputError("Training is switched off on this server.")
