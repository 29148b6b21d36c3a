"""What a network makes of a set of examples, gathered once for every metric."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.progress import chunks
from otfcbm.features.examples import Batch, Examples
from otfcbm.method.flow import sample_flow
from otfcbm.method.inverse_ot import annotated_plan, reconstruction_error
from otfcbm.method.network import Detection, Network
from otfcbm.method.statistics import Statistics

FLOW_PAIRS = 32
SOLVER_ITERATIONS = 200


@dataclass(frozen=True)
class Predictions:
    labels: np.ndarray  # [n]
    truth: np.ndarray  # [n, named] bool
    activations: np.ndarray  # [n, M]
    logits: np.ndarray  # [n, C]
    concept_logits: np.ndarray | None = None  # [n, M], which activations of 0 or 1 hide
    # For models with regions, by named concept. `pointable` marks true ones whose part shows.
    pointable: np.ndarray | None = None  # [n, M] bool
    pointed: np.ndarray | None = None  # [n, M] bool, by the alignment
    plan_pointed: np.ndarray | None = None  # [n, M] bool
    chance: np.ndarray | None = None  # [n, M], the share of regions that hold the part
    tre: np.ndarray | None = None  # [n]
    # For models with a flow, [n] each.
    vmse: np.ndarray | None = None
    mcr: np.ndarray | None = None
    npe: np.ndarray | None = None

    @property
    def named(self) -> np.ndarray:
        """[n, named], the activations that labels can judge."""
        return self.activations[:, : self.truth.shape[1]]

    def with_named(self, values: np.ndarray) -> np.ndarray:
        """[n, M]: other values for the named concepts, beside the found ones as they are."""
        return np.concatenate([values, self.activations[:, values.shape[1] :]], 1)


@torch.no_grad()
def predict(network: Network, examples: Examples, spatial: bool = True) -> Predictions:
    columns = defaultdict(list)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        for positions in chunks(range(len(examples)), 32):
            records = [examples.records[position] for position in positions]
            shares = torch.from_numpy(examples.dataset.concept_labels(records))
            batch = replace(examples.batch(positions), shares=shares)
            found = network.detect(batch.inputs)
            row = {
                "labels": batch.labels,
                "truth": batch.truth > 0,
                "activations": found.activations,
                "concept_logits": found.logits,
                "logits": network.head(found.activations),
            }
            if spatial:
                row |= _spatial(network, examples, batch, found)
            for name, value in row.items():
                columns[name].append(value.numpy())
    return Predictions(**{name: np.concatenate(values) for name, values in columns.items()})


def unfamiliar_flags(statistics: Statistics, examples: Examples, found: Predictions) -> np.ndarray:
    flags = [
        statistics.is_unfamiliar(
            examples.read(part, ["summary"])["summary"], torch.from_numpy(found.activations[part])
        )
        for part in chunks(range(len(examples)), 256)
    ]
    return np.concatenate(flags)


def _spatial(
    network: Network, examples: Examples, batch: Batch, found: Detection
) -> dict[str, Tensor]:
    grounding, background = network.grounding, batch.inputs.background
    if grounding is None or found.x is None or background is None or batch.support is None:
        return {}
    assert examples.dataset.concepts is not None
    holds = (batch.support > 0) & torch.from_numpy(examples.dataset.concepts.parts.any(1))
    holds &= examples.dataset.has_locations  # A model's guess at a location is no ground truth.
    cost = grounding.cost(found.x, grounding.concepts)
    transport = grounding.transport(cost, background, SOLVER_ITERATIONS)
    row = {
        "pointable": (batch.truth > 0) & holds.any(1),
        "pointed": holds.gather(1, found.scores[..., : holds.shape[2]].argmax(1, keepdim=True))[
            :, 0
        ],
        "plan_pointed": holds.gather(1, transport.log_plan.argmax(1, keepdim=True))[:, 0],
        "chance": holds.float().mean(1),
        "tre": reconstruction_error(annotated_plan(holds.float(), batch.truth), transport.plan),
    }
    if grounding.design.scoring == "flow":
        condition = network.condition(batch.inputs.summary)
        sample = sample_flow(
            grounding.field, found.x, grounding.concepts, condition, transport.log_plan, FLOW_PAIRS
        )
        row["vmse"], row["mcr"] = sample.squared_error.mean(1), sample.cosine.mean(1)
        row["npe"] = (sample.cosine < 0).float().mean(1)
    return row
