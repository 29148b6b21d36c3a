"""After training: calibrate the probabilities, centre the curves, remember what is typical."""

import numpy as np
import torch
from scipy.optimize import minimize_scalar
from torch import Tensor
from torch.nn.functional import cosine_similarity, cross_entropy, normalize

from otfcbm.features.examples import Examples
from otfcbm.method.kan import hats
from otfcbm.method.network import Network
from otfcbm.method.statistics import Statistics

UNFAMILIAR_SHARE = 0.015
UNFAMILIAR_SLACK = 0.95
WHOLE_PHOTO_SHARE = 0.03


def calibrate(
    network: Network, training: Examples, validation: Examples, logits: Tensor | None = None
) -> Statistics:
    """Changes the head in place, without changing which class wins.

    `logits` stand in for the validation examples' own, if some stage was fitted on those.
    """
    head = network.head
    concepts, knots, classes = head.heights.shape
    statistics = Statistics(concepts, classes, len(network.standardise.mean))
    basis_sum, to_classmates = torch.zeros(concepts, knots), []
    for label, members in training.members.items():
        activations, truth, summaries = _detect(network, training.only(members.tolist()))
        # Nobody labelled the found concepts, so their own activations stand in.
        truth = torch.cat([truth, activations[:, truth.shape[1] :]], 1)
        statistics.add_class(label, activations, truth, summaries)
        basis_sum += hats(activations, knots).sum(0)
        units = normalize(summaries)
        to_classmates.append(cosine_similarity(units, units.sum(0) - units))

    activations, _, summaries = _detect(network, validation)
    logits = head(activations) if logits is None else logits
    temperature = fit_temperature(logits, torch.from_numpy(validation.labels))
    head.centre(basis_sum / len(training), temperature)
    familiarity, dataset = statistics.familiarity(summaries), training.dataset
    if dataset.has_images and not dataset.has_boxes:
        # Uploads are then framed as these photos are, so the line can be drawn closely.
        lowest = torch.cat([familiarity, *to_classmates]).quantile(WHOLE_PHOTO_SHARE)
    else:  # The slack allows for a small validation set, and for boxes that the model finds itself.
        lowest = UNFAMILIAR_SLACK * familiarity.quantile(UNFAMILIAR_SHARE)
    statistics.familiar_from.copy_(lowest)
    return statistics


def fit_temperature(logits: Tensor, labels: Tensor) -> float:
    """The temperature that makes held-out labels most likely.

    The labels are smoothed by one example's worth, so that a small set with no errors does not
    make every prediction certain.
    """

    def loss(log_temperature: float) -> float:
        scaled = logits / np.exp(log_temperature)
        return float(cross_entropy(scaled, labels, label_smoothing=1 / (len(labels) + 2)))

    return float(np.exp(minimize_scalar(loss, bounds=(-3, 3), method="bounded").x))


def _detect(network: Network, examples: Examples) -> tuple[Tensor, Tensor, Tensor]:
    rows = []
    for batch in examples.batches():
        rows.append((network.detect(batch.inputs).activations, batch.truth, batch.inputs.summary))
    activations, truth, summaries = map(torch.cat, zip(*rows, strict=True))
    return activations, truth, summaries
