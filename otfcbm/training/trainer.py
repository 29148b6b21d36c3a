"""The longest stage: inverse OT, then the adapter and the field together."""

import io
import math
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor

from otfcbm.base.files import atomic_file
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.network import Network
from otfcbm.method.regions import EXTRA_FEATURES
from otfcbm.method.wiring import Wiring
from otfcbm.training.objective import Objective
from otfcbm.training.steps import one_cycle

NARROWED_BY = 0.7
STATISTICS_SAMPLE = 512
LOG_FILE = "training_log.csv"


@dataclass(frozen=True)
class Fitted:
    network: Network
    log: pd.DataFrame  # the mean of each loss, a row an epoch


def fit(
    examples: Examples,
    embeddings: Tensor | None,
    settings: Settings,
    theta: Tensor | None = None,
    workspace: Path | None = None,
    track: Track = untracked,
) -> Fitted:
    """Train a network. `embeddings` [M, T] are the concepts', for a model with regions.

    `theta` [18] is a cost to start from. With a `workspace`, every epoch is logged and
    checkpointed there, and a killed run continues to the very result that it would have reached.
    """
    accelerator = Accelerator(
        mixed_precision="no",  # The network is small, and its solver needs float32.
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=True)],
    )
    torch.manual_seed(settings.seed)
    network = _new_network(examples, embeddings, settings)
    if theta is not None and network.grounding is not None:
        network.grounding.cost.theta.data.copy_(theta)
    objective = Objective(network, settings)
    optimiser = _optimiser(objective, settings)
    shared, optimiser = accelerator.prepare(objective, optimiser)

    steps = math.ceil(len(examples) / settings.batch_size / accelerator.num_processes)
    steps = max(steps, math.ceil(settings.min_steps / settings.epochs))
    cost_epochs = settings.cost_epochs if settings.has_regions else 0
    checkpoint = workspace and workspace / f"{_run_key(examples, settings, steps)}.pt"
    support = examples.batch(examples.sample(64)).support
    has_locations = support is not None and bool(support.any())
    log: list[dict[str, Any]] = []
    if checkpoint and (state := _saved_state(checkpoint)):
        objective.load_state_dict(state["objective"])
        optimiser.load_state_dict(state["optimiser"])
        log = state["log"]

    for epoch in track(range(len(log), cost_epochs + settings.epochs), "Training"):
        cost_stage = epoch < cost_epochs
        first, length = (0, cost_epochs) if cost_stage else (cost_epochs, settings.epochs)
        random = np.random.default_rng([settings.seed, epoch, accelerator.process_index])
        torch.manual_seed(int(random.integers(2**31)))
        if epoch == cost_epochs:
            _start_readout(network, examples, accelerator.device)
        shared.train()
        sums: dict[str, float] = defaultdict(float)
        for step in range(steps):
            progress = (epoch - first + (step + 0.5) / steps) / length
            for group in optimiser.param_groups:
                group["lr"] = group["peak"] * _schedule(progress, epoch - first, settings)
            if not has_locations:
                network.readout.top_regions = _narrowing(progress, settings)
            positions = examples.draw(settings.batch_size, random)
            batch = examples.batch(positions, accelerator.device, random)
            loss, terms = shared(batch, progress, cost_stage)
            optimiser.zero_grad()
            accelerator.backward(loss)
            if network.grounding is not None and cost_epochs and not cost_stage:
                network.grounding.cost.theta.grad = None  # Frozen once inverse OT has fitted it.
                if settings.frozen_adapter:
                    network.grounding.adapter.zero_grad()
            accelerator.clip_grad_norm_(network.parameters(), 5.0)
            optimiser.step()
            for name, value in terms.items():
                sums[name] += value / steps
        log.append({"epoch": epoch + 1, "stage": "cost" if cost_stage else "joint", **sums})
        if checkpoint and accelerator.is_main_process:
            with atomic_file(checkpoint) as scratch:
                states = {"objective": objective.state_dict(), "optimiser": optimiser.state_dict()}
                torch.save(states | {"log": log}, content := io.BytesIO())
                scratch.write_bytes(content.getbuffer())  # So that a full disk is an OSError.
                pd.DataFrame(log).to_csv(checkpoint.with_name(LOG_FILE), index=False)
    network.readout.top_regions = settings.top_regions
    return Fitted(network.cpu().eval().requires_grad_(False), pd.DataFrame(log))


@torch.no_grad()
def _new_network(examples: Examples, embeddings: Tensor | None, settings: Settings) -> Network:
    sample = examples.batch(examples.sample(STATISTICS_SAMPLE))
    text_width = 0 if embeddings is None else embeddings.shape[1]
    summary, classes = sample.inputs.summary, len(examples.dataset.classes)
    wiring = Wiring.plain(sample.shares.shape[1])
    regions = sample.inputs.regions
    token_width = 0 if regions is None else regions.shape[2] - EXTRA_FEATURES
    network = Network(settings, summary.shape[1], text_width, wiring, classes, token_width)
    network.standardise.fit(summary)
    if network.grounding is not None:
        assert embeddings is not None and sample.inputs.regions is not None
        network.grounding.set_concepts(embeddings)
        network.grounding.standardise.fit(sample.inputs.regions)
    return network


@torch.no_grad()
def _start_readout(network: Network, examples: Examples, device: torch.device) -> None:
    sample = examples.batch(examples.sample(64), device)
    network.eval().readout.start_from(network.detect(sample.inputs).scores, sample.truth.mean(0))


def _optimiser(objective: Objective, settings: Settings) -> torch.optim.Optimizer:
    rate, network = settings.learning_rate, objective.network
    layers = torch.nn.ModuleList([network.detector, objective.residual or torch.nn.Identity()])
    matrices = [p for p in layers.parameters() if p.ndim > 1]
    others = [p for p in layers.parameters() if p.ndim == 1]
    groups: list[dict[str, Any]] = [
        {"params": matrices, "peak": rate, "weight_decay": settings.weight_decay},
        # These have several units to travel.
        {
            "params": [*others, *network.readout.parameters(), *network.head.parameters()],
            "peak": 3 * rate,
        },
    ]
    return torch.optim.AdamW(groups, weight_decay=0, fused=True)


def _narrowing(progress: float, settings: Settings) -> int:
    """How many regions to average: half of them at first, the model's own number by the end.

    Without locations, a concept that only learns from its best region stays on a wrong one.
    """
    return max(settings.top_regions, round(settings.regions / 2 * (1 - progress / NARROWED_BY)))


def _schedule(progress: float, epoch: int, settings: Settings) -> float:
    return (1 - settings.rate_decay) ** epoch if settings.rate_decay else one_cycle(progress)


def _saved_state(checkpoint: Path) -> dict[str, Any] | None:
    """None if the checkpoint is missing or damaged: the run then starts again."""
    try:
        with zipfile.ZipFile(checkpoint) as archive:
            if archive.testzip() is not None:  # torch.load does not check the sums that it wrote.
                return None
    except (OSError, zipfile.BadZipFile):
        return None
    return dict(torch.load(checkpoint, map_location="cpu", weights_only=True))


def _run_key(examples: Examples, settings: Settings, steps: int) -> str:
    """Changes with anything that would change the result, so no stale checkpoint is resumed."""
    dataset, digest = examples.dataset, examples.table.digest.copy()
    assert dataset.concepts is not None
    digest.update(repr((settings, steps, dataset.concepts.names, examples.indices)).encode())
    digest.update(examples.labels.tobytes() + dataset.concepts.parts.tobytes())
    for index in examples.indices:
        digest.update(dataset.training_labels([dataset.records[index]]).tobytes())
    return digest.hexdigest()[:16]
