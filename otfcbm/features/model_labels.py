"""Concept labels for data that has none. They are model-labelled, and are always called so."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.data.concept_files import GENERAL_VOCABULARY, with_concept_file
from otfcbm.data.records import PRESENT, Dataset
from otfcbm.features.concept_scores import (
    LEAST_STANDING,
    SHARPNESS,
    Scores,
    records_to_label,
    score_images,
    score_texts,
)

SHARE_OF_BEST_CLASS = 0.4
CONCEPTS_A_CLASS = 8


def with_model_labels(dataset: Dataset, settings: Settings, track: Track) -> Dataset:
    """Label the data's concepts or, if it names none, the best ones of a general vocabulary."""
    from_vocabulary = dataset.concepts is None
    if from_vocabulary and not dataset.has_images:
        raise InputError("Text needs a list of concepts. Add --concepts FILE, with one a line.")
    if from_vocabulary:
        dataset = with_concept_file(dataset, GENERAL_VOCABULARY)
    assert dataset.concepts is not None
    chosen = records_to_label(dataset, settings)
    records = [dataset.records[index] for index in chosen]
    # However few there are, every example can have a concept, and a whole class can share one.
    fewest = min(len(dataset.concepts), len(dataset.classes) if dataset.has_images else np.inf)
    prevalence = max(settings.concept_prevalence, 1 / fewest)
    if dataset.has_images:
        scores = score_images(records, dataset.concepts.names, settings, track)
        margins = image_margins(scores, np.array([one.label for one in records]), prevalence)
    else:
        relative = score_texts(records, dataset.concepts.names, settings, track).relative
        training = [record.split == "train" for record in records]
        margins = relative - np.quantile(relative[training], 1 - prevalence)
    own = dict(zip(chosen, expit(SHARPNESS * margins), strict=True))
    dataset = replace(
        dataset,
        records=[replace(one, concepts=own.get(i)) for i, one in enumerate(dataset.records)],
        model_labelled=True,
        own_labels_are_noisy=False,
    ).with_class_means()
    if from_vocabulary:
        assert dataset.class_concepts is not None
        size = min(settings.vocabulary_size, CONCEPTS_A_CLASS * len(dataset.classes))
        return dataset.with_concepts(_most_telling(dataset.class_concepts, size))
    return dataset


def image_margins(scores: Scores, labels: np.ndarray, prevalence: float) -> np.ndarray:
    """[n, M], above 0 where a concept is present: it must pass both of the scores' tests.

    Some image is always the most like a concept, even one that no image has.
    """
    assert scores.standing is not None
    members = np.unique(labels, return_inverse=True)[1]

    def class_means(values: np.ndarray) -> np.ndarray:
        return np.stack([values[members == c].mean(0) for c in range(members.max() + 1)])

    # A photo's own scores alone decide. Blended with its classmates' they would be less noisy, and
    # would teach each concept to detect the class, by whatever gives that away.
    relative, standing = scores.relative, scores.standing
    # Next to an elephant, nothing else has a trunk.
    thresholds = np.maximum(
        np.quantile(relative, 1 - prevalence), SHARE_OF_BEST_CLASS * class_means(relative).max(0)
    )
    return np.minimum(relative - thresholds, standing - LEAST_STANDING)


def _most_telling(shares: np.ndarray, size: int) -> list[int]:
    """Classes take turns to pick their surest concept. Past its second, only one that it has."""
    ranked = np.argsort(-shares, axis=1, kind="stable")
    wanted = (np.take_along_axis(shares, ranked, 1) >= PRESENT) | (np.arange(shares.shape[1]) < 2)
    return sorted(list(dict.fromkeys(ranked.T[wanted.T].tolist()))[:size])
