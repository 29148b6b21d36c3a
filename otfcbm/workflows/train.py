"""From a data set to a saved, calibrated and measured model."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

import pandas as pd
from accelerate import PartialState
from torch import Tensor

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.evaluation.predictions import predict
from otfcbm.evaluation.report import report_on
from otfcbm.features.cache import cached_texts
from otfcbm.model.model import Model
from otfcbm.model.storage import check_vacant, load_model, save_model
from otfcbm.training.fine_tuning import fine_tune
from otfcbm.training.stages import fit_concepts, fit_decision
from otfcbm.training.trainer import LOG_FILE
from otfcbm.workflows.description import config_for
from otfcbm.workflows.inputs import Data, dataset_from, path_from
from otfcbm.workflows.preparation import Material, material_for, prepared, suited

DEFAULT_COST = "birds"


@dataclass(frozen=True)
class Trained:
    model: Model
    log: pd.DataFrame


def train(
    data: Data,
    out: str | os.PathLike[str],
    concepts: str | os.PathLike[str] | list[str] | None = None,
    *,
    locations: str | os.PathLike[str] | None = None,
    command: str = "",
    track: Track = untracked,
    **settings: Any,
) -> Model:
    """Train every stage, measure the test split, and save the model.

    A run that is interrupted continues from OUT.partial when it is called again.

    Args:
        data: Class folders, a CSV listing or a known data set, as a path or a `Dataset`.
        out: A new folder for the model.
        concepts: A list of words, or a file of words or labels. Without it, the data's own are
            used, or some are chosen from a general vocabulary.
        locations: A CSV of part keypoints, boxes or masks; or the setting of that name.
        command: How to reproduce the model, for its card.
        track: Wraps each long loop, to show progress.
        settings: Any of those in docs/training.md.

    Example:
        model = otfcbm.train("photos/", "my-model", ["whiskers", "pink nose"], epochs=20)
    """
    if locations in get_args(Settings.model_fields["locations"].annotation):
        settings["locations"], locations = locations, None
    folder, chosen = path_from(out, "out"), Settings().changed(settings)
    check_vacant(folder)
    dataset = dataset_from(data, concepts, locations)
    chosen = suited(chosen, dataset)
    workspace = folder.resolve().with_name(f"{folder.resolve().name}.partial") / "otfcbm"
    _probe_writable(workspace)
    material = material_for(prepared(dataset, chosen, track), chosen, track)
    workspace.mkdir(parents=True, exist_ok=True)
    trained = train_on(material, chosen, workspace, track)
    model, examples = trained.model, material.examples
    model.config = model.config.model_copy(
        update={"name": folder.resolve().name, "command": command}
    )
    if not PartialState().is_main_process:
        return model
    if chosen.fine_tune_epochs:
        model, examples = fine_tune(model, examples, chosen, workspace, track)
    if test := examples.part("test"):
        report = report_on(model, test, predict(model.network, test), labelled=True)
        model.config = model.config.model_copy(update={"report": report})
    save_model(model, folder, {LOG_FILE: trained.log.to_csv(index=False, float_format="%.5g")})
    shutil.rmtree(workspace)
    if not any(workspace.parent.iterdir()):
        workspace.parent.rmdir()
    return load_model(folder)


def train_on(
    material: Material, settings: Settings, workspace: Path | None = None, track: Track = untracked
) -> Trained:
    """Fit the training split's features, and calibrate on a part of it that is held out."""
    dataset = material.examples.dataset
    training, validation = material.examples.training_and_validation(settings)
    embeddings, theta = concept_embeddings(dataset, settings), _borrowed_cost(dataset, settings)
    network, log = fit_concepts(
        training, material.wiring, embeddings, settings, theta, workspace, track
    )
    network.part_finder = material.part_finder
    statistics = fit_decision(network, training, validation, settings, track)
    digests = tuple(sorted({record.digest for record in training.records + validation.records}))
    return Trained(Model(config_for(dataset, settings, network), network, statistics, digests), log)


def concept_embeddings(dataset: Dataset, settings: Settings) -> Tensor | None:
    if dataset.concepts is None or not settings.has_regions:
        return None
    return cached_texts(settings.text_encoder, PhraseEncoder)(dataset.concepts.names)


def _probe_writable(workspace: Path) -> None:
    """So that a read-only disk is refused before the long work, not after it."""
    nearest = next(folder for folder in workspace.parents if folder.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"Cannot write in '{nearest}': {error.strerror}.") from error


def _borrowed_cost(dataset: Dataset, settings: Settings) -> Tensor | None:
    """Basis weights that inverse OT fitted elsewhere, for data with no locations of its own."""
    source = settings.cost_from or ("" if dataset.has_locations else DEFAULT_COST)
    if not source or not settings.has_regions or settings.cost != "learned":
        return None
    grounding = load_model(source).network.grounding
    return None if grounding is None else grounding.cost.theta
