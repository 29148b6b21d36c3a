"""Evaluating a saved model on a data set."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, chunks, untracked
from otfcbm.base.settings import Settings
from otfcbm.data.checks import without_unreadable
from otfcbm.data.images import read_image
from otfcbm.data.records import Concepts, Dataset
from otfcbm.encoders.finder import box_of
from otfcbm.encoders.loading import image_encoder
from otfcbm.evaluation.intervals import proportion
from otfcbm.evaluation.metrics import class_report, counterfactuals, guided_checks, measure
from otfcbm.evaluation.photos import deletion_metrics, whole_photo_metrics
from otfcbm.evaluation.predictions import Predictions, predict
from otfcbm.features.cache import CachedEncoder
from otfcbm.features.encoding import encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.model.config import Metric, Report
from otfcbm.model.model import Model

SAMPLE = 200


def evaluate(
    model: Model,
    dataset: Dataset,
    *,
    quick: bool = False,
    sample: int = SAMPLE,
    track: Track = untracked,
) -> Report:
    """Measure a model on a data set's test split.

    The tests that alter photos use `sample` of them. `quick` keeps to what one encoder pass an
    image can tell.
    """
    labelled = has_concept_labels(model, dataset)
    examples = encoded_test_split(model, dataset, track)
    found = predict(model.network, examples)
    report = report_on(model, examples, found, labelled)
    extra = counterfactuals(model.network.head, model.statistics.typical, found)
    if labelled:
        shares = model.statistics.shares
        extra["top1_10_checks"] = guided_checks(model.network.head, shares, found, 10)
    if model.has_regions and not quick:
        model = replace(model)  # A copy, which encodes through the cache.
        model.encode_pixels = CachedEncoder(image_encoder(model.config.architecture.image_encoder))
        correct = found.logits.argmax(1) == found.labels
        if dataset.has_boxes:
            extra |= whole_photo_metrics(model, examples.records, correct, sample, track)
        extra |= deletion_metrics(model, examples.records, found, sample, track)
    return with_metrics(report, extra)


def encoded_test_split(model: Model, dataset: Dataset, track: Track) -> Examples:
    dataset = aligned(model, replace(dataset, records=dataset.part("test")))
    dataset = without_unreadable(dataset, track)
    if not dataset.records:
        raise InputError(f"'{dataset.name}' has no readable test examples.")
    if model.config.finds_subject and not dataset.has_boxes:
        records = [
            replace(record, box=box_of(model.subject_in(read_image(record.image))))
            for record in track(dataset.records, "Finding subjects")
            if record.image is not None
        ]
        dataset = replace(dataset, records=records, boxes_are_found=True)
    return encode_dataset(dataset, settings_of(model), track=track)


def report_on(model: Model, examples: Examples, found: Predictions, labelled: bool) -> Report:
    head, statistics = model.network.head, model.statistics
    report = (
        measure(head, found, model.config.concept_keys) if labelled else class_report(head, found)
    )
    flags = [
        statistics.is_unfamiliar(examples.batch(part).inputs.summary)
        for part in chunks(range(len(examples)), 256)
    ]
    unfamiliar = proportion("Test examples flagged unfamiliar", np.concatenate(flags))
    boxes = ", with true boxes" if examples.dataset.has_boxes else ""
    data = f"the test split of {examples.dataset.name} ({len(examples):,} examples{boxes})"
    return with_metrics(report.model_copy(update={"data": data}), {"unfamiliar": unfamiliar})


def with_metrics(report: Report, metrics: Mapping[str, Metric]) -> Report:
    return report.model_copy(update={"metrics": report.metrics | dict(metrics)})


def settings_of(model: Model) -> Settings:
    """The settings that trained a model, once its encoders prove unchanged."""
    for role in model.config.fingerprints:
        model.verified(role)
    return Settings().changed(model.config.recipe | model.config.architecture.model_dump())


def has_concept_labels(model: Model, dataset: Dataset) -> bool:
    if dataset.concepts is None or dataset.class_concepts is None:
        return False
    return set(model.concept_keys) <= set(dataset.concepts.keys)


def aligned(model: Model, dataset: Dataset) -> Dataset:
    """The data set with its classes and concepts numbered as the model numbers them."""
    config = model.config
    if (config.reads_images and not dataset.has_images) or (
        config.reads_text and not dataset.has_text
    ):
        raise InputError(f"'{dataset.name}' lacks the images or text that '{model.name}' reads.")
    labels = [model.class_index(key) for key in dataset.class_keys]
    shares = model.statistics.shares.numpy().copy()
    if has_concept_labels(model, dataset):
        assert dataset.concepts is not None
        dataset = dataset.with_concepts(
            [dataset.concepts.keys.index(k) for k in model.concept_keys]
        )
        shares[labels] = dataset.class_concepts
    else:
        concepts = Concepts.plain(model.concept_keys, model.concepts)
        dataset = replace(dataset.without_concepts(), concepts=concepts)
    records = [
        replace(
            record,
            label=labels[record.label],
            image=record.image if config.reads_images else None,
            text=record.text if config.reads_text else None,
        )
        for record in dataset.records
    ]
    return replace(
        dataset,
        records=records,
        classes=config.classes,
        class_keys=config.class_keys,
        class_concepts=shares,
    )
