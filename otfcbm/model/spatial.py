"""The spatial half of an explanation. Edits do not touch it, so edited explanations share it."""

from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
import torch

from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.encoders.finder import Subject
from otfcbm.method.grounding import Grounding
from otfcbm.method.transport import suppressed_transport


def frozen(values: torch.Tensor | np.ndarray) -> np.ndarray:
    array = values.numpy() if isinstance(values, torch.Tensor) else values
    array.flags.writeable = False
    return array


@dataclass(frozen=True, eq=False)
class Plan:
    mass: np.ndarray  # [K, M]. Found concepts have no name to be carried to, so they get none.
    converged: bool
    iterations: int
    dropped_mass: float

    @property
    def kept(self) -> np.ndarray:
        """[K]: what each region sends, as a share of the 1/K that it offers."""
        return self.mass.sum(1) * len(self.mass)


@dataclass(frozen=True, eq=False)
class Spatial:
    grounding: Grounding
    box: Box
    subject: Subject | None  # what the box was taken from, if it was not given
    regions: np.ndarray  # [rows, columns]
    background: np.ndarray  # [K] bool
    alignment: np.ndarray  # [K, M]
    evidence: np.ndarray  # [K, M], the alignment on the activations' 0..1 scale
    saliency: np.ndarray  # [rows, columns], about 1 on the subject and 0 off it
    x: torch.Tensor  # [K, D], the regions in the space of the concepts' names
    condition: torch.Tensor  # [G]

    @cached_property
    def cost(self) -> torch.Tensor:
        return self.grounding.cost(self.x[None], self.grounding.concepts)[0].double()

    @cached_property
    def plan(self) -> Plan:
        return self.solve()

    def solve(
        self, lambda_bg: float | None = None, epsilon: float | None = None, tau: float | None = None
    ) -> Plan:
        design = self.grounding.design
        lambda_bg = design.lambda_bg if lambda_bg is None else lambda_bg
        epsilon = design.epsilon if epsilon is None else epsilon
        tau = design.marginal_weight if tau is None else tau
        numbers = all(isinstance(value, Real) for value in (lambda_bg, epsilon, tau))
        if not (numbers and 0 <= lambda_bg < np.inf and 0 < epsilon < np.inf and tau > 0):
            raise InputError("epsilon and tau must be above 0, and lambda_bg must be 0 or more.")
        background = torch.tensor(self.background)
        solved = suppressed_transport(self.cost, background, lambda_bg, epsilon, tau)
        found = self.alignment.shape[1] - self.cost.shape[1]
        return Plan(
            frozen(torch.nn.functional.pad(solved.plan, (0, found))),
            bool(solved.converged),
            solved.iterations,
            float(solved.dropped_mass),
        )
