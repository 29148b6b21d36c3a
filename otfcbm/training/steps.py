"""The short optimisation that every stage but the longest runs."""

import math
from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import Tensor, nn

from otfcbm.base.progress import Track, untracked


def one_cycle(progress: float) -> float:
    return min(progress / 0.1, (1 + math.cos(math.pi * progress)) / 2)


def minimise(
    loss: Callable[[np.random.Generator], Tensor],
    parameters: Iterable[nn.Parameter],
    steps: int,
    rate: float,
    seed: int,
    weight_decay: float = 0.0,
    track: Track = untracked,
    description: str = "",
) -> None:
    """AdamW on one cycle. `loss` draws its own batch. The parameters are frozen afterwards."""
    parameters, random = list(parameters), np.random.default_rng(seed)
    groups = [
        {"params": [p for p in parameters if p.ndim > 1], "weight_decay": weight_decay},
        {"params": [p for p in parameters if p.ndim <= 1], "weight_decay": 0.0},
    ]
    optimiser = torch.optim.AdamW(groups, fused=True)
    for step in track(range(steps), description):
        for group in optimiser.param_groups:
            group["lr"] = rate * one_cycle((step + 0.5) / steps)
        optimiser.zero_grad()
        loss(random).backward()
        optimiser.step()
    for parameter in parameters:
        parameter.requires_grad_(False).grad = None


def steps_for(examples: int, passes: float, batch_size: int, least: int) -> int:
    return max(least, round(passes * examples / batch_size))
