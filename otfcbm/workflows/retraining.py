"""The figures that need a training run of their own."""

from dataclasses import replace

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from otfcbm.base.progress import Track, chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import PRESENT
from otfcbm.evaluation.intervals import mean, proportion
from otfcbm.evaluation.metrics import concept_aurocs
from otfcbm.evaluation.predictions import predict
from otfcbm.features.examples import Examples
from otfcbm.method.kan import KanHead
from otfcbm.method.readout import Readout
from otfcbm.model.config import Metric
from otfcbm.training.trainer import fit
from otfcbm.workflows.train import concept_embeddings

LEFT_OUT_EVERY = 5
PROBE_STRENGTHS = (0.01, 0.1, 1.0)


def unseen_class_auroc(examples: Examples, settings: Settings, track: Track) -> Metric | None:
    """Train without classes 1, 6, 11, ..., and score concepts on all examples of those classes.

    Only concepts that vary both among them and among the rest count. None if there are none.
    """
    left_out = examples.labels % LEFT_OUT_EVERY == 0
    unseen, seen = (examples.only(np.flatnonzero(rows).tolist()) for rows in (left_out, ~left_out))
    training = seen.part("train")
    embeddings = concept_embeddings(examples.dataset, settings)
    found = predict(fit(training, embeddings, settings, track=track).network, unseen)
    known = examples.dataset.concept_labels(training.records) >= PRESENT
    aurocs = concept_aurocs(found.activations, found.truth)[known.any(0) & ~known.all(0)]
    aurocs = aurocs[~np.isnan(aurocs)]
    return mean("Concept AUROC on unseen classes", aurocs) if len(aurocs) else None


def probe_pointing(examples: Examples, settings: Settings, track: Track) -> Metric | None:
    """Train without concepts 1, 6, 11, ..., then point at them from their names alone."""
    dataset, embeddings = examples.dataset, concept_embeddings(examples.dataset, settings)
    if embeddings is None or not dataset.has_locations or len(embeddings) < LEFT_OUT_EVERY:
        return None
    left_out = np.arange(len(embeddings)) % LEFT_OUT_EVERY == 0
    known, new = (
        replace(examples, dataset=dataset.with_concepts(np.flatnonzero(columns).tolist()))
        for columns in (~left_out, left_out)
    )
    network = fit(known.part("train"), embeddings[~left_out], settings, track=track).network
    assert network.grounding is not None
    count = int(left_out.sum())
    network.grounding.concepts = network.grounding.project(embeddings[left_out])
    network.readout, network.head = Readout(count, 1, 0, False), KanHead(count, 1, 2)
    found = predict(network, new.part("test"))
    assert found.pointable is not None and found.pointed is not None
    hits, counts = (found.pointed & found.pointable).sum(1), found.pointable.sum(1)
    return mean("Pointing of phrases left out of training", hits, counts, "%")


def black_box_top1(examples: Examples, settings: Settings) -> Metric:
    """A linear probe on the encoder's summary, its regularisation chosen on validation data."""
    training, validation = examples.training_and_validation(settings)
    scaler = StandardScaler().fit(_summaries(training))

    def data(part: Examples) -> tuple[np.ndarray, np.ndarray]:
        return scaler.transform(_summaries(part)), part.labels

    probes = [LogisticRegression(C=c, max_iter=300).fit(*data(training)) for c in PROBE_STRENGTHS]
    best = max(probes, key=lambda probe: probe.score(*data(validation)))
    features, labels = data(examples.part("test"))
    return proportion("Top-1 of a linear probe (black box)", best.predict(features) == labels)


def _summaries(examples: Examples) -> np.ndarray:
    parts = chunks(range(len(examples)), 256)
    return torch.cat([examples.batch(part).inputs.summary.clone() for part in parts]).numpy()
