"""Concept labels for data that has none. They are model-labelled, and are always called so."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from otfcbm.data.concept_files import with_concept_file
from otfcbm.data.records import Dataset
from otfcbm.errors import InputError
from otfcbm.paths import asset
from otfcbm.progress import Track, chunks
from otfcbm.settings import Settings
from otfcbm.training.labeller import Labeller, records_to_label

CLASS_WEIGHT = 0.6
SHARPNESS = 6.0
CONCEPTS_A_CLASS = 8


def with_model_labels(dataset: Dataset, settings: Settings, track: Track) -> Dataset:
    """Label the data's concepts or, if it names none, the best ones of a general vocabulary."""
    from_vocabulary = dataset.concepts is None
    if from_vocabulary and not dataset.has_images:
        raise InputError("Text needs a list of concepts. Add --concepts FILE, with one a line.")
    if from_vocabulary:
        dataset = with_concept_file(dataset, asset("concepts", "general.txt"))
    assert dataset.concepts is not None
    labeller, chosen = (
        Labeller(dataset.concepts.names, settings),
        records_to_label(dataset, settings),
    )
    records = [dataset.records[index] for index in chosen]
    scores = np.concatenate(
        [labeller.similarities(part) for part in track(chunks(records, 16), "Labelling concepts")]
    )
    labels = np.array([record.label for record in records])
    training = np.array([record.split == "train" for record in records])
    strengths = scores[training].std(0)
    scores = (scores - scores[training].mean(0)) / np.maximum(strengths, 1e-6)
    class_scores = np.stack(
        [scores[training & (labels == label)].mean(0) for label in range(len(dataset.classes))]
    )
    if dataset.has_images:
        # One photo's similarity is noisy, and classmates share most of what they look like.
        scores = CLASS_WEIGHT * class_scores[labels] + (1 - CLASS_WEIGHT) * scores
    # However few there are, every example can have a concept, and a whole class can share one.
    fewest = min(len(dataset.concepts), len(dataset.classes) if dataset.has_images else np.inf)
    prevalence = max(settings.concept_prevalence, 1 / fewest)
    threshold = np.quantile(scores[training], 1 - prevalence)
    own = dict(zip(chosen, expit(SHARPNESS * (scores - threshold)), strict=True))
    dataset = replace(
        dataset,
        records=[replace(one, concepts=own.get(i)) for i, one in enumerate(dataset.records)],
        model_labelled=True,
    ).with_class_means()
    if from_vocabulary:
        size = min(settings.vocabulary_size, CONCEPTS_A_CLASS * len(dataset.classes))
        return dataset.with_concepts(_most_telling(class_scores * strengths, size))
    return dataset


def _most_telling(class_scores: np.ndarray, size: int) -> list[int]:
    """Classes take turns to pick the concept that stands out most in them."""
    turns = np.argsort(-class_scores, axis=1, kind="stable").T.ravel()
    return sorted(list(dict.fromkeys(turns.tolist()))[:size])
