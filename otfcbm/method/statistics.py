"""What a model remembers of its training data, beyond its weights."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

HISTOGRAM_BINS = 20
QUANTILES = (0.1, 0.5, 0.9)


class Statistics(nn.Module):
    histograms: Tensor  # [M, 20], counts of each concept's activations
    typical: Tensor  # [C, 3, M], activations really seen in each class: low, middle and high
    shares: Tensor  # [C, M], the share of each class that is labelled with each concept
    prototypes: Tensor  # [C, G], the direction of each class's mean encoder summary
    familiar_from: Tensor  # [], the familiarity below which an input is flagged

    def __init__(self, concepts: int, classes: int, summary_width: int) -> None:
        super().__init__()
        self.register_buffer("histograms", torch.zeros(concepts, HISTOGRAM_BINS))
        self.register_buffer("typical", torch.zeros(classes, len(QUANTILES), concepts))
        self.register_buffer("shares", torch.zeros(classes, concepts))
        self.register_buffer("prototypes", torch.zeros(classes, summary_width))
        self.register_buffer("familiar_from", torch.zeros(()))

    def add_class(self, label: int, activations: Tensor, truth: Tensor, summaries: Tensor) -> None:
        """Record one class's training examples: [n, M], [n, M] and [n, G]."""
        bins = (activations * HISTOGRAM_BINS).long().clamp_max(HISTOGRAM_BINS - 1)
        self.histograms.scatter_add_(1, bins.T, torch.ones_like(activations.T))
        quantiles = torch.tensor(QUANTILES)
        self.typical[label] = activations.quantile(quantiles, dim=0, interpolation="nearest")
        self.shares[label] = truth.mean(0)
        self.prototypes[label] = normalize(normalize(summaries).mean(0), dim=0)

    def average(self, concept: int) -> float:
        """A concept's mean activation in training, to within half a bin."""
        counts = self.histograms[concept]
        return float(counts @ (torch.arange(HISTOGRAM_BINS) + 0.5) / counts.sum() / HISTOGRAM_BINS)

    def is_wiped(self) -> bool:
        """These end a model's file, so they show whether an interrupted copy left zeros there."""
        unseen = not self.typical[-1].any() and bool((self.shares[-1] >= 0.5).any())
        return unseen or not self.prototypes[-1].any()

    def familiarity(self, summaries: Tensor) -> Tensor:
        """[B]: the cosine between each summary [B, G] and the nearest class's."""
        return (normalize(summaries) @ self.prototypes.T).amax(1)

    def is_unfamiliar(self, summaries: Tensor, activations: Tensor) -> Tensor:
        """[B]: unlike every class, or with no concept present."""
        return (self.familiarity(summaries) < self.familiar_from) | (activations.amax(1) < 0.5)
