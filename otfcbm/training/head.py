"""The named concepts' curves, fitted on activations that no longer change."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from otfcbm.base.progress import chunks
from otfcbm.base.settings import Settings
from otfcbm.data.records import PRESENT
from otfcbm.features.examples import Examples, inputs_in
from otfcbm.features.table import Table
from otfcbm.method.kan import KanHead
from otfcbm.method.network import Network
from otfcbm.training.steps import minimise, steps_for

BATCH_SIZE, PASSES, LEAST_STEPS, RATE = 192, 40, 150, 0.05
JITTER = 0.015
STIFFNESS = 5.0  # Graded activations fill every curve with noise that it could follow.
SHRINKAGE = 0.01  # on the squared heights, against the summed loss of all examples


def activations_of(network: Network, examples: Examples) -> Examples:
    """The same examples, with the one column `activations` for each of their rows."""
    table, rows_of = Table(len(examples.dataset.records)), examples.table.rows_of
    for part in chunks([(index, row) for index in examples.indices for row in rows_of[index]], 64):
        owners, rows = zip(*part, strict=True)
        found = network.detect(inputs_in(examples.table.read(rows)))
        table.append(owners, {"activations": found.activations})
    return replace(examples, table=table)


def fit_head(examples: Examples, settings: Settings) -> KanHead:
    """`examples` are from `activations_of`."""
    torch.manual_seed(settings.seed)
    named = examples.read([0])["activations"].shape[1]
    head = KanHead(named, len(examples.dataset.classes), settings.knots)

    def loss(random: np.random.Generator) -> Tensor:
        positions = examples.draw(BATCH_SIZE, random, each=1)
        values = examples.read(positions, None, random)["activations"]
        values = (values + JITTER * torch.randn_like(values)).clamp(0, 1)
        truth = (examples.shares(positions) >= PRESENT).float()
        logits = head(edited(values, truth, settings))
        penalty = SHRINKAGE / len(examples) * head.heights.square().sum()
        penalty = penalty + STIFFNESS * settings.smoothness * head.roughness()
        return cross_entropy(logits, torch.from_numpy(examples.labels[positions])) + penalty

    steps = steps_for(len(examples), PASSES, BATCH_SIZE, LEAST_STEPS)
    minimise(loss, [head.heights, head.bias], steps, RATE, settings.seed)
    return head.requires_grad_(False)


def edited(activations: Tensor, truth: Tensor, settings: Settings) -> Tensor:
    """Set some concepts to their true values, so that the head obeys the sliders."""
    if settings.independent:
        return truth
    # Rounding some examples keeps the head from leaning on the activations' fine detail.
    rounded = torch.rand_like(activations[:, :1]) < settings.rounded_share
    activations = activations + rounded * (activations.round() - activations).detach()
    rates = torch.rand_like(activations[:, :1]) * 2 * settings.edit_share
    return torch.where(torch.rand_like(activations) < rates, truth, activations)
