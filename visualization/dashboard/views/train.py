"""Train: a model from a zip of class folders and a typed list of concepts."""

from collections.abc import Callable

from otfcbm.data import archives
from otfcbm.errors import InputError
from otfcbm.model import Model
from visualization.dashboard.registry import Context, action, download, panel, provider, upload
from visualization.dashboard.training_job import TrainingJob
from visualization.dashboard.views.dataset import zipped
from visualization.dashboard.visit import Visit


@provider
def progress(visit: Visit) -> tuple[str, bool, Model | None] | None:
    """The run's status. A run that has just finished opens its model, for this visitor alone."""
    job = visit.training
    if job is None:
        return None
    running, trained = job.running, job.model
    if running:
        visit.awaited.append(None)
    elif trained is not None and trained not in visit.models:
        visit.models = (*visit.house.models, trained)
        visit.use(trained)
        visit.awaited.append(None)  # Panels that were already drawn show the old model.
    return job.status, running, trained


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
    job = TrainingJob(visit.house, visit.archive[1], visit.choices.typed_concepts)
    cancel_training(visit)
    visit.training, visit.notice = job, ""


@action
def cancel_training(visit: Visit) -> None:
    if visit.training is not None:
        visit.training.discard()
    visit.training = None


@download
def trained(visit: Visit) -> Callable[[], tuple[str, bytes]]:
    job = visit.training
    if job is None or job.model is None:
        raise InputError("There is no trained model to download.")
    return lambda: (f"{job.out.name}.zip", zipped(job.out))


def _check_allowed(visit: Visit) -> None:
    if not visit.house.options.allows_training:
        raise InputError("Training is switched off on this server.")
