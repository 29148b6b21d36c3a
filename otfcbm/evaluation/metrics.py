"""Every metric that needs only a network's predictions. docs/evaluation.md defines them."""

import numpy as np
import torch
from scipy.special import softmax

from otfcbm.base.progress import chunks
from otfcbm.evaluation.information import inter_concept_leakage, task_leakage
from otfcbm.evaluation.intervals import drop, mean, median, proportion
from otfcbm.evaluation.predictions import Predictions
from otfcbm.evaluation.sight import concept_aurocs
from otfcbm.method.interventions import flip_preferring_named, value_of_checking
from otfcbm.method.kan import KanHead
from otfcbm.model.config import Metric, Reliability, Report

EDIT_COUNTS = (0, 1, 2, 5, 10, 20, 50, 100)
CALIBRATION_BINS = 10


def measure(head: KanHead, found: Predictions, concept_keys: tuple[str, ...]) -> Report:
    """The figures that compare predictions with class, concept and part labels."""
    report, concept_keys = class_report(head, found), concept_keys[: found.truth.shape[1]]
    aurocs = concept_aurocs(found.named, found.truth)
    squared_errors = np.square(found.named - found.truth).mean(1)
    leaks = task_leakage(found.named, found.truth, found.labels)
    edited = {count: _after_edits(head, found, count) for count in EDIT_COUNTS}
    everything = is_correct(head, found.with_named(found.truth), found.labels)
    metrics = report.metrics | {
        "top1_all_true": proportion("Top-1, all named concepts set true", everything),
        "top1_10_edits": proportion("Top-1 after 10 edits", edited[10]),
        "concept_rmse": _root(mean("Concept RMSE", squared_errors)),
        "ctl": mean("Concept-task leakage (CTL)", leaks),
    }
    if not np.isnan(aurocs).all():
        metrics["concept_auroc"] = mean("Concept AUROC", aurocs[~np.isnan(aurocs)])
    if len(pair_leaks := inter_concept_leakage(found.named, found.truth)):
        metrics["icl"] = mean("Inter-concept leakage (ICL)", pair_leaks)

    pointing = np.full(len(concept_keys), np.nan)
    if found.pointable is not None and found.pointed is not None and found.pointable.any():
        counts = found.pointable.sum(0)
        np.divide(
            100 * (found.pointed & found.pointable).sum(0), counts, pointing, where=counts > 0
        )
    concepts = {
        key: Reliability(auroc=_known(auroc), pointing=_known(points), leakage=_known(leak))
        for key, auroc, points, leak in zip(concept_keys, aurocs, pointing, leaks, strict=True)
    }
    curve = [(n, 100 * hits.mean()) for n, hits in edited.items() if n < len(concept_keys)]
    return Report(
        metrics=metrics | _spatial_metrics(found),
        concepts=concepts,
        intervention_curve=[*curve, (len(concept_keys), 100 * everything.mean())],
        calibration_curve=report.calibration_curve,
    )


def class_report(head: KanHead, found: Predictions) -> Report:
    """The figures that need class labels alone."""
    correct = found.logits.argmax(1) == found.labels
    rounded = is_correct(head, found.activations.round(), found.labels)
    confidence = softmax(found.logits, axis=1).max(1)
    bins = np.minimum(confidence * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    gaps = correct - confidence
    # With each bin's sign fixed, the expected calibration error is a mean over examples.
    signed = gaps * np.sign(np.bincount(bins, gaps))[bins]
    return Report(
        metrics={
            "top1": proportion("Top-1", correct),
            "rounding_loss": drop("Rounding loss", correct, rounded),
            "calibration_error": mean("Expected calibration error", signed),
        },
        calibration_curve=[
            (confidence[bins == b].mean(), correct[bins == b].mean(), int((bins == b).sum()))
            for b in np.unique(bins)
        ],
    )


def is_correct(head: KanHead, activations: np.ndarray, labels: np.ndarray) -> np.ndarray:
    rows = torch.tensor(activations).float()
    winners = [head(rows[list(part)]).argmax(1) for part in chunks(range(len(rows)), 256)]
    return torch.cat(winners).numpy() == labels


def guided_checks(head: KanHead, shares: torch.Tensor, found: Predictions, count: int) -> Metric:
    """Top-1 after verifying, one at a time, the concept that is most worth checking."""
    checked = torch.tensor(found.activations)
    for activations, truth in zip(checked, torch.tensor(found.truth), strict=True):
        done = torch.zeros(len(activations), dtype=torch.bool)
        done[len(truth) :] = True
        for _ in range(min(count, len(truth))):
            values = value_of_checking(head, activations, shares)
            best = values.masked_fill(done, -torch.inf).argmax()
            activations[best], done[best] = truth[best].float(), True
    correct = is_correct(head, checked.numpy(), found.labels)
    return proportion(f"Top-1 after {count} suggested checks", correct)


def counterfactuals(head: KanHead, typical: torch.Tensor, found: Predictions) -> dict[str, Metric]:
    """How often the runner-up can be made to win, and with how many edits."""
    named = found.truth.shape[1]
    runners_up = np.argsort(-found.logits, axis=1)[:, 1].tolist()
    flips = [
        flip_preferring_named(head, activations, target, typical[target].T, named)
        for activations, target in zip(torch.tensor(found.activations), runners_up, strict=True)
    ]
    sizes = np.array([found.activations.shape[1] if one is None else len(one) for one in flips])
    found_one = np.array([one is not None for one in flips])
    edited = np.array([j < named for one in flips for j in one or ()])
    metrics = {
        "flip_success": proportion("Counterfactuals found for the runner-up", found_one),
        "flip_edits": median("Median edits in such a counterfactual", sizes),
    }
    if named < found.activations.shape[1] and len(edited):
        metrics["flip_named"] = proportion("Such edits that are of named concepts", edited)
    return metrics


def found_metrics(named_head: KanHead, found: Predictions) -> dict[str, Metric]:
    """What the named concepts manage alone, and their part of the leader's lead."""
    if found.truth.shape[1] == found.activations.shape[1]:
        return {}
    rows = torch.tensor(found.activations).split(256)
    alone = torch.cat([named_head(part) for part in rows]).numpy()
    leaders = np.argsort(-found.logits, axis=1)[:, :2]
    named_lead, lead = (
        -np.diff(np.take_along_axis(logits, leaders, 1))[:, 0]
        for logits in (alone - named_head.bias.numpy(), found.logits)
    )
    return {
        "top1_named": proportion("Top-1, named concepts only", alone.argmax(1) == found.labels),
        "named_share": mean("Named share of the lead", named_lead, lead, "%"),
    }


def _after_edits(head: KanHead, found: Predictions, count: int) -> np.ndarray:
    """Correctness once the activations nearest 0.5 are set to their true values."""
    doubtful = np.argsort(np.abs(found.named - 0.5), axis=1, kind="stable")[:, :count]
    edited = found.activations.copy()
    np.put_along_axis(edited, doubtful, np.take_along_axis(found.truth, doubtful, 1), 1)
    return is_correct(head, edited, found.labels)


def _spatial_metrics(found: Predictions) -> dict[str, Metric]:
    metrics = {}
    if found.pointable is not None and found.tre is not None and found.pointable.any():
        counts = found.pointable.sum(1)
        for key, label, hits in (
            ("pointing", "Pointing", found.pointed),
            ("plan_pointing", "Pointing of the transport plan", found.plan_pointed),
            ("random_pointing", "Pointing of a random region", found.chance),
        ):
            metrics[key] = mean(label, (found.pointable * np.asarray(hits)).sum(1), counts, "%")
        metrics["tre"] = mean("Transport reconstruction error (TRE)", found.tre[counts > 0])
    for key, label, values in (
        ("vmse", "Velocity mean squared error (VMSE)", found.vmse),
        ("mcr", "Mean cosine ratio (MCR)", found.mcr),
        ("npe", "Negative pair error (NPE)", found.npe),
    ):
        if values is not None:
            metrics[key] = mean(label, values)
    return metrics


def _root(metric: Metric) -> Metric:
    return metric.model_copy(
        update={k: getattr(metric, k) ** 0.5 for k in ("value", "low", "high")}
    )


def _known(value: float) -> float | None:
    return None if np.isnan(value) else round(float(value), 4)
