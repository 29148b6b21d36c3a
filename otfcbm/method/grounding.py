"""The OTF-CBM half: regions and concept names in one space, with its cost and velocity field."""

import math

import torch
from torch import Tensor, nn

from otfcbm.base.settings import Architecture
from otfcbm.method.cost import Cost
from otfcbm.method.flow import VelocityField
from otfcbm.method.regions import EXTRA_FEATURES
from otfcbm.method.transport import Transport, suppressed_transport

UNROLLED_ITERATIONS = 10


class Standardise(nn.Module):
    """Fixed statistics of the training data, never those of one image."""

    mean: Tensor
    spread: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("spread", torch.ones(width))

    def fit(self, sample: Tensor) -> None:
        rows = sample.flatten(0, -2)
        self.mean.copy_(rows.mean(0))
        spread = rows.std(0, correction=0)
        self.spread.copy_(spread.clamp_min(max(1e-6, 0.05 * float(spread.median()))))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.spread


class Grounding(nn.Module):
    concepts: Tensor  # [M, D], centred text embeddings of unit length, in their own span
    text_mean: Tensor  # [T], and
    text_basis: Tensor  # [T, D] take any other phrase's embedding to the same space

    def __init__(
        self, design: Architecture, token_width: int, summary_width: int, text_width: int, m: int
    ) -> None:
        super().__init__()
        self.design, self.token_width = design, token_width
        width = min(design.shared_width, text_width)
        self.standardise = Standardise(token_width + EXTRA_FEATURES)
        self.read_width = token_width + EXTRA_FEATURES * design.region_extras
        self.adapter = _adapter(design, self.read_width, width)
        self.cost = Cost(design.cost)
        self.field = VelocityField(width, design.field_width, summary_width * design.conditioned)
        self.register_buffer("concepts", torch.zeros(m, width))
        self.register_buffer("text_mean", torch.zeros(text_width))
        self.register_buffer("text_basis", torch.zeros(text_width, width))

    def set_concepts(self, embeddings: Tensor) -> None:
        """Keep the embeddings' [M, T] leading directions: all of them, when M <= D."""
        self.text_mean.copy_(embeddings.mean(0) * self.design.centred_text)
        _, spread, directions = torch.linalg.svd(embeddings - self.text_mean, full_matrices=False)
        rank = min(self.text_basis.shape[1], len(embeddings) - self.design.centred_text)
        # "Blue wing" and "blue back" differ in faint directions, which are otherwise slow to learn.
        gains = (spread / spread[0]).clamp_min(0.02) ** -self.design.whitening
        self.text_basis[:, :rank] = directions[:rank].T * gains[:rank]
        self.concepts.copy_(self.project(embeddings))

    def project(self, embeddings: Tensor) -> Tensor:
        return nn.functional.normalize((embeddings - self.text_mean) @ self.text_basis, dim=-1)

    def embed(self, regions: Tensor) -> Tensor:
        read = self.standardise(regions)[..., : self.read_width]
        return self.adapter(read) / math.sqrt(self.concepts.shape[1])

    def transport(
        self, cost: Tensor, background: Tensor, max_iterations: int = UNROLLED_ITERATIONS
    ) -> Transport:
        design = self.design
        return suppressed_transport(
            cost,
            background,
            design.lambda_bg,
            design.epsilon,
            design.marginal_weight,
            max_iterations,
        )

    def score(self, x: Tensor, background: Tensor, condition: Tensor) -> Tensor:
        if self.design.scoring == "flow":
            return self.field.alignment(x, self.concepts, condition)
        return self.transport(self.cost(x, self.concepts), background).log_plan


def _adapter(design: Architecture, inputs: int, outputs: int) -> nn.Sequential:
    hidden = design.adapter_width
    middle = (
        [nn.ReLU(), nn.Linear(hidden, hidden), nn.ReLU()] if design.deep_adapter else [nn.GELU()]
    )
    return nn.Sequential(
        nn.Dropout(design.dropout), nn.Linear(inputs, hidden), *middle, nn.Linear(hidden, outputs)
    )
