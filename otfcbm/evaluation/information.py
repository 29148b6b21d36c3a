"""Leakage, measured by k-nearest-neighbour estimators and never by the KDE that training sees."""

import numpy as np
from scipy.special import entr
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from sklearn.metrics import mutual_info_score

NEIGHBOURS = 3
MAX_PAIRS = 600


def entropy(values: np.ndarray) -> float:
    return float(entr(np.unique(values, return_counts=True)[1] / len(values)).sum())


def task_leakage(activations: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """CTL [M]: max(0, I(activation; y) - I(true concept; y)) / H(y), one estimator for both."""
    predicted, true = (
        mutual_info_classif(
            values.astype(float),
            labels,
            discrete_features=False,
            n_neighbors=NEIGHBOURS,
            random_state=0,
        )
        for values in (activations, truth)
    )
    return np.maximum(0, predicted - true) / entropy(labels)


def inter_concept_leakage(activations: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """ICL, max(0, NMI(activations) - NMI(true concepts)), for a seeded sample of concept pairs.

    Both informations are divided by the geometric mean of the true concepts' entropies: a
    continuous activation has no finite entropy of its own.
    """
    entropies = np.array([entropy(column) for column in truth.T])
    varying = np.flatnonzero(entropies > 0)
    pairs = varying[np.stack(np.triu_indices(len(varying), 1), 1)]
    leaks = []
    for i, j in np.random.default_rng(0).permutation(pairs)[:MAX_PAIRS]:
        predicted = mutual_info_regression(
            activations[:, [i]], activations[:, j], n_neighbors=NEIGHBOURS, random_state=0
        )[0]
        true = mutual_info_score(truth[:, i], truth[:, j])
        leaks.append(max(0.0, predicted - true) / np.sqrt(entropies[i] * entropies[j]))
    return np.array(leaks)
