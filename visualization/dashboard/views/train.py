"""Train: a model from a zip of class folders and a typed list of concepts."""

from collections.abc import Callable
from functools import partial

from otfcbm.base.errors import InputError
from otfcbm.data import archives
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, download, panel, provider, upload
from visualization.dashboard.training_job import TrainingJob
from visualization.dashboard.views.dataset import zipped
from visualization.dashboard.visit import Visit


@provider
def progress(visit: Visit) -> tuple[str, bool, Model | None] | None:
    """The run's status, and the last model that this visitor trained. Nobody else sees it."""
    job = visit.training
    if job is None:
        return None
    running = job.running
    if running:
        visit.awaited.append(None)
    elif job.model is not None and job.model not in visit.models:
        visit.models = (*visit.resources.models, job.model)
        if not visit.edits:  # Opening it would throw them away.
            visit.use(job.model)
        visit.awaited.append(None)  # Panels that were already drawn show the old model.
    return job.status, running, _own_model(visit)


@provider
def archive_name(visit: Visit) -> str:
    return visit.archive[0] if visit.archive else ""


@panel
def train(
    archive_name: str, typed_concepts: str, progress: tuple[str, bool, Model | None] | None
) -> Context:
    return {"limits": archives}


@upload
def archive(visit: Visit, name: str, content: bytes) -> None:
    _check_allowed(visit)
    visit.archive = (name, content)


@action
def start_training(visit: Visit) -> None:
    _check_allowed(visit)
    if visit.archive is None:
        raise InputError("Choose a zip of class folders first.")
    job = TrainingJob(visit.resources, visit.archive[1], visit.choices.typed_concepts)
    visit.training, visit.notice = job, ""


@action
def cancel_training(visit: Visit) -> None:
    if visit.training is not None:
        visit.training.cancel()


@download
def trained(visit: Visit) -> Callable[[], tuple[str, bytes]]:
    model = _own_model(visit)
    if model is None:
        raise InputError("There is no trained model to download.")
    return partial(zipped, model, model.name)


def _own_model(visit: Visit) -> Model | None:
    return visit.models[-1] if len(visit.models) > len(visit.resources.models) else None


def _check_allowed(visit: Visit) -> None:
    if not visit.resources.options.allows_training:
        raise InputError("Training is switched off on this server.")
