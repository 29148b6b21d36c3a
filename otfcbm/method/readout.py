"""From scores [B, K, M] to activations [B, M] in 0..1."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm


class Readout(nn.Module):
    """Calibrates each concept on its own, so that no slider moves another concept."""

    centre: Tensor

    def __init__(self, concepts: int, top_regions: int, dead_zone: float, coupled: bool) -> None:
        """`coupled` applies the paper's LayerNorm across concepts instead, as an ablation."""
        super().__init__()
        self.top_regions, self.dead_zone, self.coupled = top_regions, dead_zone, coupled
        self.log_scale = nn.Parameter(torch.zeros(concepts))
        self.bias = nn.Parameter(torch.zeros(concepts))
        self.register_buffer("centre", torch.zeros(concepts))

    def region_logits(self, scores: Tensor, concepts: slice = slice(None)) -> Tensor:
        scale = self.log_scale[concepts].exp()
        return (scores - self.centre[concepts]) * scale + self.bias[concepts]

    def forward(self, scores: Tensor) -> Tensor:
        """Concept logits [B, M]: the calibrated mean of each concept's best regions."""
        pooled = self._pooled(scores)
        if self.coupled:
            return layer_norm(pooled, pooled.shape[-1:]) + self.bias
        return self.region_logits(pooled)

    def squash(self, logits: Tensor) -> Tensor:
        """A sigmoid that reaches 0 and 1, so that no class can hide in the far decimals."""
        return ((1 + 2 * self.dead_zone) * logits.sigmoid() - self.dead_zone).clamp(0, 1)

    @torch.no_grad()
    def start_from(self, scores: Tensor, prevalence: Tensor) -> None:
        """Begin at each concept's base rate [M], with logits of unit spread."""
        pooled = self._pooled(scores)
        self.centre.copy_(pooled.mean(0))
        self.log_scale.fill_(-pooled.std(0, correction=0).mean().clamp_min(1e-3).log())
        self.bias.copy_(prevalence.logit(eps=0.01) * (not self.coupled))

    @torch.no_grad()
    def adopt(self, concepts: list[int], other: "Readout") -> None:
        """Take over the calibration of some concepts, which were fitted apart from the rest."""
        for name, values in other.state_dict().items():
            getattr(self, name)[concepts] = values

    def _pooled(self, scores: Tensor) -> Tensor:
        return scores.topk(min(self.top_regions, scores.shape[1]), dim=1).values.mean(1)
