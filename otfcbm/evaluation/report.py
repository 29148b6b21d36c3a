"""Evaluating a saved model on a data set."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from otfcbm.base.progress import Track, untracked
from otfcbm.data.records import Dataset
from otfcbm.evaluation.backgrounds import background_metrics, whole_photo_metrics
from otfcbm.evaluation.deletion import deletion_metrics
from otfcbm.evaluation.held_out import encoded_for, extractor_of, has_concept_labels, held_out_data
from otfcbm.evaluation.intervals import proportion
from otfcbm.evaluation.metrics import (
    class_report,
    counterfactuals,
    found_metrics,
    guided_checks,
    measure,
)
from otfcbm.evaluation.predictions import Predictions, predict, unfamiliar_flags
from otfcbm.evaluation.repaint import grey_metrics, repaint_metrics
from otfcbm.evaluation.sight import concept_aurocs, sight_metrics
from otfcbm.evaluation.trial import InapplicableError, Trial
from otfcbm.features.examples import Examples
from otfcbm.model.config import Metric, Report
from otfcbm.model.model import Model

SAMPLE = 200
PHOTO_TESTS: dict[str, Callable[[Trial], dict[str, Metric]]] = {
    "Repaint": repaint_metrics,
    "Grey photos": grey_metrics,
    "Deletion": deletion_metrics,
    "Background": background_metrics,
    "Whole photos": whole_photo_metrics,
}


def full_report(
    model: Model,
    dataset: Dataset,
    sample: int = SAMPLE,
    scenes: Sequence[Path] = (),
    track: Track = untracked,
) -> Report:
    """Measure a model on a data set's test split. The tests that alter photos use `sample`."""
    labelled = has_concept_labels(model, dataset)
    examples = encoded_for(model, held_out_data(model, dataset, track), track)
    found = predict(model.network, examples)
    report, skipped = report_on(model, examples, found, labelled), {}
    extra = counterfactuals(model.network.head, model.statistics.typical, found)
    if labelled:
        shares = model.statistics.shares
        extra["top1_10_checks"] = guided_checks(model.network.head, shares, found, 10)
    caching = replace(model, image_encoder=extractor_of(model).encoder)
    trial = Trial(caching, examples.dataset, examples.records, found, sample, scenes, track)
    for name, test in PHOTO_TESTS.items():
        try:
            if not model.has_regions:
                raise InapplicableError("The model has no regions.")
            if not sample:
                raise InapplicableError("No photos were to be altered.")
            extra |= test(trial)
        except InapplicableError as reason:
            skipped[name] = str(reason)
    if "background_drop" in extra and not scenes:
        skipped["Background, on real scenes"] = "No folder of scenes was given."
    left_out = tuple(note for note in examples.dataset.notes if note not in dataset.notes)
    return with_metrics(report, extra).model_copy(update={"skipped": skipped, "notes": left_out})


def report_on(model: Model, examples: Examples, found: Predictions, labelled: bool) -> Report:
    """All that one encoder pass an example can tell."""
    head, dataset = model.network.head, examples.dataset
    if labelled and not dataset.model_labelled:
        report = _against_own_labels(
            measure(head, found, model.config.concept_keys), examples, found
        )
    elif labelled and not dataset.has_images:  # A model labels every text, but no test photo.
        report = measure(head, found, model.config.concept_keys).against_model_labels()
    else:
        report = class_report(head, found)
    extra = found_metrics(model.named_head, found)
    extra["unfamiliar"] = proportion(
        "Test examples flagged unfamiliar", unfamiliar_flags(model.statistics, examples, found)
    )
    boxes = ", with true boxes" if dataset.has_boxes else ""
    data = f"the test split of {dataset.name} ({len(examples):,} examples{boxes})"
    return with_metrics(report.model_copy(update={"data": data}), extra)


def with_metrics(report: Report, metrics: Mapping[str, Metric]) -> Report:
    return report.model_copy(update={"metrics": report.metrics | dict(metrics)})


def _against_own_labels(report: Report, examples: Examples, found: Predictions) -> Report:
    """Where photos have labels of their own, those give each concept's figure."""
    own = examples.dataset.own_labels(examples.records)
    if np.isnan(own).all():
        return report
    concepts = {
        key: old.model_copy(update={"auroc": None if np.isnan(auroc) else round(auroc, 4)})
        for (key, old), auroc in zip(
            report.concepts.items(), concept_aurocs(found.named, own).tolist(), strict=True
        )
    }
    metrics = report.metrics
    if examples.dataset.own_labels_are_noisy:  # These then rest on the classes' labels.
        metrics = report.relabelled("Against class labels")
    metrics = metrics | sight_metrics(examples.dataset, examples.records, found.named)
    return report.model_copy(update={"concepts": concepts, "per_photo": True, "metrics": metrics})
