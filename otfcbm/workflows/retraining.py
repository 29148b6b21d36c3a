"""The figures that need a training run of their own."""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.data.checks import checked
from otfcbm.data.records import PRESENT, Dataset
from otfcbm.evaluation.held_out import (
    aligned,
    as_split_for,
    extractor_of,
    has_concept_labels,
    settings_of,
)
from otfcbm.evaluation.intervals import mean, proportion
from otfcbm.evaluation.predictions import predict
from otfcbm.evaluation.sight import concept_aurocs
from otfcbm.features.encoding import encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.method.kan import KanHead
from otfcbm.method.readout import Readout
from otfcbm.method.wiring import Wiring
from otfcbm.model.config import Metric
from otfcbm.model.model import Model
from otfcbm.training.stages import fit_concepts
from otfcbm.training.trainer import fit
from otfcbm.workflows.train import concept_embeddings

LEFT_OUT_EVERY = 5
PROBE_STRENGTHS = (0.01, 0.1, 1.0)


def retrained_metrics(model: Model, dataset: Dataset, track: Track) -> dict[str, Metric]:
    settings, labelled = settings_of(model), has_concept_labels(model, dataset)
    dataset = checked(aligned(model, as_split_for(model, dataset)), track)
    extractor = extractor_of(model)
    examples = encode_dataset(dataset, settings, extractor, for_training=labelled, track=track)
    metrics = {"black_box_top1": black_box_top1(examples, settings)}
    wiring = model.config.wiring.model_copy(update={"found_parts": ()})
    if labelled and (unseen := unseen_class_auroc(examples, wiring, settings, track)):
        metrics["unseen_auroc"] = unseen
    if labelled and (probed := probe_pointing(examples, settings, track)):
        metrics["probe_pointing"] = probed
    return metrics


def unseen_class_auroc(
    examples: Examples, wiring: Wiring, settings: Settings, track: Track
) -> Metric | None:
    """Train without classes 1, 6, 11, ..., and score concepts on all examples of those classes.

    Only concepts that vary both among them and among the rest count. None if there are none.
    """
    left_out = examples.labels % LEFT_OUT_EVERY == 0
    training = examples.where(~left_out).part("train")
    embeddings = concept_embeddings(examples.dataset, settings)
    network, _ = fit_concepts(training, wiring, embeddings, settings, track=track)
    found = predict(network, examples.where(left_out), spatial=False)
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
    count = int(left_out.sum())
    network = fit(known.part("train"), embeddings[~left_out], settings, track=track).network
    assert network.grounding is not None
    network.grounding.concepts = network.grounding.project(embeddings[left_out])
    network.readout, network.head = Readout(count, 1, 0, False), KanHead(count, 1, 2)
    found = predict(network, new.part("test"))
    assert found.pointable is not None and found.pointed is not None
    hits, counts = (found.pointed & found.pointable).sum(1), found.pointable.sum(1)
    return mean("Pointing of phrases left out of training", hits, counts, "%")


def black_box_top1(examples: Examples, settings: Settings) -> Metric:
    """A linear probe on the encoder's summary.

    Validation data choose its regularisation, and it is then fitted on those too, as found
    concepts are.
    """
    training, validation = examples.training_and_validation(settings)
    scaler = StandardScaler().fit(_summaries(training))

    def data(part: Examples) -> tuple[np.ndarray, np.ndarray]:
        return scaler.transform(_summaries(part)), part.labels

    probes = [LogisticRegression(C=c, max_iter=300).fit(*data(training)) for c in PROBE_STRENGTHS]
    best = max(probes, key=lambda probe: probe.score(*data(validation)))
    best.fit(*data(replace(examples, indices=[*training.indices, *validation.indices])))
    features, labels = data(examples.part("test"))
    return proportion("Top-1 of a linear probe (black box)", best.predict(features) == labels)


def _summaries(examples: Examples) -> np.ndarray:
    return examples.read(range(len(examples)), ["summary"])["summary"].numpy()
