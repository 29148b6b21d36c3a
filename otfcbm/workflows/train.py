"""From a data set to a saved, calibrated and measured model."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
from accelerate import Accelerator
from torch import Tensor

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Architecture, Settings
from otfcbm.data.checks import check_classes, concept_notes, without_unreadable
from otfcbm.data.records import Dataset
from otfcbm.encoders.hub import fetch, fingerprint
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.evaluation.predictions import predict
from otfcbm.evaluation.report import report_on
from otfcbm.features.cache import cached_texts
from otfcbm.features.encoding import encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.features.model_labels import with_model_labels
from otfcbm.model.config import Config
from otfcbm.model.model import Model
from otfcbm.model.storage import check_vacant, load_model, save_model
from otfcbm.training.calibration import calibrate
from otfcbm.training.fine_tuning import fine_tune
from otfcbm.training.trainer import LOG_FILE, fit

DEFAULT_COST = "birds"


@dataclass(frozen=True)
class Trained:
    model: Model
    log: pd.DataFrame


def train(
    dataset: Dataset,
    out: Path,
    settings: Settings | None = None,
    *,
    command: str = "",
    track: Track = untracked,
) -> Trained:
    """Train every stage, measure the test split, and save the model in the new folder `out`.

    Until then the log and checkpoint live in OUT.partial, where a killed run finds them again.
    """
    check_vacant(out)
    settings = suited(settings or Settings(), dataset)
    dataset = prepared(dataset, settings, track)
    workspace = out.resolve().with_name(f"{out.resolve().name}.partial") / "otfcbm"
    workspace.mkdir(parents=True, exist_ok=True)

    processes = Accelerator()  # Unlike PartialState, it joins CPU processes too.
    if processes.num_processes > 1:  # Each fills the cache with its own share of the records.
        share = dataset.records[processes.process_index :: processes.num_processes]
        encode_dataset(replace(dataset, records=share), settings, track=track)
        processes.wait_for_everyone()
    examples = encode_dataset(dataset, settings, for_training=True, track=track)
    trained = train_on(examples, settings, workspace, track)
    model = trained.model
    model.config = model.config.model_copy(update={"name": out.resolve().name, "command": command})
    if processes.is_main_process:
        if settings.fine_tune_epochs:
            model, examples = fine_tune(model, examples, settings, workspace, track)
        if test := examples.part("test"):
            found = predict(model.network, test)
            report = report_on(model, test, found, labelled=True)
            model.config = model.config.model_copy(update={"report": report})
        save_model(model, out, {LOG_FILE: trained.log.to_csv(index=False, float_format="%.5g")})
        model = load_model(out)
        shutil.rmtree(workspace)
        if not any(workspace.parent.iterdir()):
            workspace.parent.rmdir()
    return Trained(model, trained.log)


def suited(settings: Settings, dataset: Dataset) -> Settings:
    """The settings that this kind of data needs."""
    if dataset.has_text:  # Text has no regions, so it gets f-CBM's linear concept layer.
        settings = settings.changed({"scoring": "linear"})
    if dataset.class_concepts is None or dataset.model_labelled:
        settings = settings.for_model_labels(dataset.has_images)
    if settings.fine_tune_epochs and settings.has_regions:
        raise InputError('Fine-tuning is for models without regions. Set scoring = "linear".')
    return settings


def prepared(dataset: Dataset, settings: Settings, track: Track = untracked) -> Dataset:
    """The data set checked, and labelled by a model if it has no concept labels."""
    check_classes(dataset)
    dataset = without_unreadable(dataset, track)
    check_classes(dataset)
    if dataset.class_concepts is None:
        dataset = with_model_labels(dataset, settings, track)
    if settings.locations != "annotated" or not dataset.has_locations:
        dataset = dataset.without_locations()
    return dataset.noted(*concept_notes(dataset))


def train_on(
    examples: Examples, settings: Settings, workspace: Path | None = None, track: Track = untracked
) -> Trained:
    """Fit the training split's features, and calibrate on a part of it that is held out."""
    dataset = examples.dataset
    assert dataset.concepts is not None
    training, validation = examples.training_and_validation(settings)
    embeddings = concept_embeddings(dataset, settings)
    fitted = fit(
        training, embeddings, settings, _borrowed_cost(dataset, settings), workspace, track
    )
    roles = ["image_encoder"] * dataset.has_images + ["sentence_encoder"] * dataset.has_text
    config = Config(
        name=dataset.name,
        architecture=settings.architecture,
        reads_images=dataset.has_images,
        reads_text=dataset.has_text,
        finds_subject=dataset.has_boxes,
        summary_width=len(fitted.network.standardise.mean),
        text_width=0 if embeddings is None else embeddings.shape[1],
        fingerprints={role: fingerprint(fetch(getattr(settings, role))) for role in roles},
        classes=dataset.classes,
        class_keys=dataset.class_keys,
        concepts=dataset.concepts.names,
        concept_keys=dataset.concepts.keys,
        concept_groups=dataset.concepts.groups,
        model_labelled=dataset.model_labelled,
        credit=settings.credit or dataset.credit,
        recipe=settings.model_dump(exclude=set(Architecture.model_fields)),
        notes=dataset.notes,
    )
    statistics = calibrate(fitted.network, training, validation)
    return Trained(Model(config, fitted.network, statistics), fitted.log)


def concept_embeddings(dataset: Dataset, settings: Settings) -> Tensor | None:
    if dataset.concepts is None or not settings.has_regions:
        return None
    return cached_texts(settings.text_encoder, PhraseEncoder)(dataset.concepts.names)


def _borrowed_cost(dataset: Dataset, settings: Settings) -> Tensor | None:
    """Basis weights that inverse OT fitted elsewhere, for data with no locations of its own."""
    source = settings.cost_from or ("" if dataset.has_locations else DEFAULT_COST)
    if not source or not settings.has_regions or settings.cost != "learned":
        return None
    grounding = load_model(source).network.grounding
    return None if grounding is None else grounding.cost.theta
