"""Leakage, measured by k-nearest-neighbour estimators and never by the KDE that training sees."""

import numpy as np
from scipy.special import digamma, entr
from sklearn.feature_selection import mutual_info_regression

NEIGHBOURS = 3
MAX_PAIRS = 600


def entropy(values: np.ndarray) -> float:
    return float(entr(np.unique(values, return_counts=True)[1] / len(values)).sum())


def class_information(values: np.ndarray, labels: np.ndarray) -> float:
    """I(value; class) in nats, by Ross's (2014) estimator, with ties broken at random.

    It is scikit-learn's `mutual_info_classif`, which builds a tree for every class and takes a
    hundred times as long. In one dimension, sorting finds the neighbours.
    """
    sizes = np.bincount(labels)[labels]
    values = values + np.random.default_rng(0).normal(0, 1e-10, len(values))
    order = np.lexsort((values, labels))
    order = order[sizes[order] > 1]
    if not len(order):
        return 0.0
    values, labels, sizes = values[order], labels[order], sizes[order]
    positions = np.arange(len(values))
    near = (positions + np.arange(-NEIGHBOURS, NEIGHBOURS + 1)[:, None]) % len(values)
    gaps = np.where(labels[near] == labels, np.abs(values[near] - values), np.inf)
    k = np.minimum(NEIGHBOURS, sizes - 1)
    neighbours = values[near[gaps.argsort(0)[k, positions], positions]]
    ranked = np.sort(values)
    low, high = np.sort([neighbours, 2 * values - neighbours], axis=0)
    closer = ranked.searchsorted(high, "left") - ranked.searchsorted(low, "right")
    terms = digamma(len(values)) + digamma(k) - digamma(sizes) - digamma(closer)
    return max(0.0, float(terms.mean()))


def task_leakage(activations: np.ndarray, truth: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """CTL [M]: max(0, I(activation; y) - I(true concept; y)) / H(y), one estimator for both."""
    predicted, true = (
        np.array([class_information(column, labels) for column in values.T])
        for values in (activations, truth)
    )
    return np.maximum(0, predicted - true) / max(entropy(labels), 1e-9)


def inter_concept_leakage(activations: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """ICL, max(0, NMI(activations) - NMI(true concepts)), for a seeded sample of concept pairs.

    Both informations are divided by the geometric mean of the true concepts' entropies: a
    continuous activation has no finite entropy of its own. One estimator serves for both, or its
    noise alone would give perfect activations an ICL of 0.03.
    """
    entropies = np.array([entropy(column) for column in truth.T])
    varying = np.flatnonzero((entropies > 0) & (len(truth) > NEIGHBOURS))
    pairs = varying[np.stack(np.triu_indices(len(varying), 1), 1)]
    leaks = []
    for i, j in np.random.default_rng(0).permutation(pairs)[:MAX_PAIRS]:
        predicted, true = (_pair_information(x[:, i], x[:, j]) for x in (activations, truth))
        leaks.append(max(0.0, predicted - true) / np.sqrt(entropies[i] * entropies[j]))
    return np.array(leaks)


def _pair_information(first: np.ndarray, second: np.ndarray) -> float:
    x, y = first[:, None].astype(float), second.astype(float)
    return float(mutual_info_regression(x, y, n_neighbors=NEIGHBOURS, random_state=0)[0])
