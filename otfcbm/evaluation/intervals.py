"""Means with 95% intervals."""

from typing import Literal

import numpy as np
from scipy.stats import binomtest

from otfcbm.model.config import Metric

RESAMPLES = 1000


def proportion(label: str, hits: np.ndarray) -> Metric:
    """A percentage, with Wilson's interval."""
    interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
    value, low, high = (100 * float(x) for x in (hits.mean(), interval.low, interval.high))
    return Metric(label=label, value=value, low=low, high=high, count=len(hits), unit="%")


def mean(
    label: str,
    sums: np.ndarray,
    counts: np.ndarray | None = None,
    unit: Literal["%", "points", ""] = "",
) -> Metric:
    """sum(sums) / sum(counts), with a bootstrap interval over their rows."""
    sums = sums * (100.0 if unit else 1.0)
    counts = np.ones(len(sums)) if counts is None else counts
    random = np.random.default_rng(0)
    draws = (random.integers(len(sums), size=len(sums)) for _ in range(RESAMPLES))
    resampled = [sums[rows].sum() / max(counts[rows].sum(), 1e-9) for rows in draws]
    low, high = np.quantile(resampled, (0.025, 0.975)).tolist()
    value = float(sums.sum() / max(counts.sum(), 1e-9))
    return Metric(label=label, value=value, low=low, high=high, count=len(sums), unit=unit)


def drop(label: str, before: np.ndarray, after: np.ndarray) -> Metric:
    """Points of accuracy lost, paired by example."""
    return mean(label, before.astype(float) - after, unit="points")


def median(label: str, values: np.ndarray) -> Metric:
    resampled = np.random.default_rng(0).choice(values, (RESAMPLES, len(values)))
    low, high = np.quantile(np.median(resampled, axis=1), (0.025, 0.975)).tolist()
    return Metric(
        label=label, value=float(np.median(values)), low=low, high=high, count=len(values)
    )
