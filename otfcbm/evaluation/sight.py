"""Do concepts report the photo, or recall its class? Figures against each photo's own labels."""

import numpy as np
from sklearn.metrics import f1_score

from otfcbm.data.records import PRESENT, Dataset, Record
from otfcbm.evaluation.intervals import mean, proportion
from otfcbm.features.colour_words import colour_phrase
from otfcbm.model.config import Metric


def pair_wins(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[M] twice: how often a photo with a concept outscores one without, and in how many pairs.

    Labels [n, M] are NaN where unknown. Ties count a half.
    """
    wins, pairs = np.zeros((2, scores.shape[1]))
    for j, (column, known) in enumerate(zip(scores.T, labels.T, strict=True)):
        having, lacking = column[known >= PRESENT], np.sort(column[known < PRESENT])
        wins[j] = (
            lacking.searchsorted(having, "left") + lacking.searchsorted(having, "right")
        ).sum() / 2
        pairs[j] = len(having) * len(lacking)
    return wins, pairs


def concept_aurocs(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """[M], NaN for a concept whose known labels are all alike."""
    wins, pairs = pair_wins(scores, labels.astype(float))
    return np.divide(wins, pairs, np.full(len(pairs), np.nan), where=pairs > 0)


def sight_metrics(
    dataset: Dataset, records: list[Record], activations: np.ndarray
) -> dict[str, Metric]:
    """From the named concepts' activations [n, M]. Empty if no record has labels of its own."""
    assert dataset.concepts is not None and dataset.class_concepts is not None
    classes = np.array([record.label for record in records])
    own, described = dataset.own_labels(records), dataset.own_labels(records, described=True)
    is_colour = np.array([colour_phrase(name) is not None for name in dataset.concepts.names])
    kinds = {"": np.ones_like(is_colour)}
    if is_colour.any() and not is_colour.all() and not any(dataset.concepts.exclusive):
        kinds = {"colours": is_colour, "others": ~is_colour}
    metrics: dict[str, Metric | None] = {}
    for kind, chosen in kinds.items():
        key, words = (f"_{kind}", f": {kind}") if kind else ("", "")
        scores, labels = activations[:, chosen], own[:, chosen]
        aurocs = concept_aurocs(scores, labels)
        if len(aurocs := aurocs[~np.isnan(aurocs)]):
            metrics[f"photo_auroc{key}"] = mean(f"Per-photo AUROC{words}", aurocs)
        metrics[f"same_class{key}"] = _same_class(
            f"Same-class AUROC{words}", scores, labels, classes
        )
    label = "Same-class AUROC: described colours"
    metrics["same_class_described"] = _same_class(label, activations, described, classes)
    present, ruled_out = (
        activations >= PRESENT,
        (described < PRESENT) & (dataset.class_concepts[classes] >= PRESENT),
    )
    if (described >= PRESENT).any():
        metrics["described_present"] = proportion(
            "Described colours present", present[described >= PRESENT]
        )
    if ruled_out.any():
        metrics["ruled_out_absent"] = proportion(
            "The class's colours absent where ruled out", ~present[ruled_out]
        )
    metrics["macro_f1"] = _macro_f1(dataset, activations, own)
    return {key: metric for key, metric in metrics.items() if metric is not None}


def _same_class(
    label: str, scores: np.ndarray, labels: np.ndarray, classes: np.ndarray
) -> Metric | None:
    """Over pairs of classmates, so that recalling the class scores 0.5."""
    rows = (classes == c for c in np.unique(classes))
    wins, pairs = np.array([np.sum(pair_wins(scores[r], labels[r]), axis=1) for r in rows]).T
    return mean(label, wins[pairs > 0], pairs[pairs > 0]) if pairs.any() else None


def _macro_f1(dataset: Dataset, activations: np.ndarray, own: np.ndarray) -> Metric | None:
    """For each group of alternatives, the highest activation is the answer."""
    concepts, scores = dataset.concepts, []
    assert concepts is not None
    for group in {
        g for g, alone in zip(concepts.groups, concepts.exclusive, strict=False) if alone
    }:
        columns = np.array(concepts.groups) == group
        if (known := (own[:, columns] >= PRESENT).any(1)).any():
            truth, answer = (
                np.nan_to_num(x[known][:, columns]).argmax(1) for x in (own, activations)
            )
            scores.append(f1_score(truth, answer, average="macro"))
    return mean("Macro F1, mean over attributes", np.sort(scores), unit="%") if scores else None
