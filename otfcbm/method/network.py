"""Everything that is trained, from region features to class logits."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from otfcbm.base.settings import Architecture
from otfcbm.method.cost import Cost
from otfcbm.method.flow import VelocityField
from otfcbm.method.kan import KanHead
from otfcbm.method.readout import Readout
from otfcbm.method.regions import EXTRA_FEATURES
from otfcbm.method.transport import Transport, suppressed_transport

UNROLLED_ITERATIONS = 10


@dataclass(frozen=True)
class Inputs:
    summary: Tensor  # [B, G]: the CLS token, the text's embedding, or both
    regions: Tensor | None = None  # [B, K, R]
    background: Tensor | None = None  # [B, K] bool


@dataclass(frozen=True)
class Detection:
    x: Tensor | None  # [B, K, D], the regions in the concepts' space
    scores: Tensor  # [B, K, M], the alignment; K is 1 for a model without regions
    logits: Tensor  # [B, M]
    activations: Tensor  # [B, M]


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
    """The OTF-CBM half: the adapter, the cost and the velocity field."""

    concepts: Tensor  # [M, D], centred text embeddings of unit length, in their own span
    text_mean: Tensor  # [T], and
    text_basis: Tensor  # [T, D] take any other phrase's embedding to the same space

    def __init__(self, design: Architecture, token_width: int, text_width: int, m: int) -> None:
        super().__init__()
        self.design = design
        width = min(design.shared_width, text_width)
        self.standardise = Standardise(token_width + EXTRA_FEATURES)
        self.adapter = nn.Sequential(
            nn.Dropout(design.dropout),
            nn.Linear(token_width + EXTRA_FEATURES, design.adapter_width),
            nn.GELU(),
            nn.Linear(design.adapter_width, width),
        )
        self.cost = Cost(design.cost)
        self.field = VelocityField(width, design.field_width, token_width * design.conditioned)
        self.register_buffer("concepts", torch.zeros(m, width))
        self.register_buffer("text_mean", torch.zeros(text_width))
        self.register_buffer("text_basis", torch.zeros(text_width, width))

    def set_concepts(self, embeddings: Tensor) -> None:
        """Keep the embeddings' [M, T] leading directions: all of them, when M <= D."""
        self.text_mean.copy_(embeddings.mean(0))
        _, spread, directions = torch.linalg.svd(embeddings - self.text_mean, full_matrices=False)
        rank = min(self.text_basis.shape[1], len(embeddings) - 1)
        # "Blue wing" and "blue back" differ in faint directions, which are otherwise slow to learn.
        gains = (spread / spread[0]).clamp_min(0.02) ** -self.design.whitening
        self.text_basis[:, :rank] = directions[:rank].T * gains[:rank]
        self.concepts.copy_(self.project(embeddings))

    def project(self, embeddings: Tensor) -> Tensor:
        return nn.functional.normalize((embeddings - self.text_mean) @ self.text_basis, dim=-1)

    def embed(self, regions: Tensor) -> Tensor:
        return self.adapter(self.standardise(regions)) / math.sqrt(self.concepts.shape[1])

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


class Network(nn.Module):
    """A concept detector, with or without regions, and the KAN head that reads it."""

    def __init__(
        self, design: Architecture, summary_width: int, text_width: int, m: int, classes: int
    ) -> None:
        super().__init__()
        self.standardise = Standardise(summary_width)
        self.thin = nn.Dropout(design.dropout)
        self.detector: Grounding | nn.Linear = (
            Grounding(design, summary_width, text_width, m)
            if design.has_regions
            else nn.Linear(summary_width, m)
        )
        self.readout = Readout(m, design.top_regions, design.dead_zone, design.layer_norm)
        self.head = KanHead(m, classes, design.knots)

    @property
    def grounding(self) -> Grounding | None:
        return self.detector if isinstance(self.detector, Grounding) else None

    def condition(self, summary: Tensor) -> Tensor:
        return self.thin(self.standardise(summary)) / math.sqrt(summary.shape[-1])

    def detect(self, inputs: Inputs) -> Detection:
        if isinstance(self.detector, Grounding):
            assert inputs.regions is not None and inputs.background is not None
            x = self.detector.embed(inputs.regions)
            scores = self.detector.score(x, inputs.background, self.condition(inputs.summary))
        else:
            x, scores = None, self.detector(self.thin(self.standardise(inputs.summary)))[:, None]
        logits = self.readout(scores)
        return Detection(x, scores, logits, self.readout.squash(logits))
