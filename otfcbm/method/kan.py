"""The head: one Kolmogorov-Arnold layer, a learned curve for each concept and class."""

import torch
from torch import Tensor, nn


def hats(values: Tensor, knots: int) -> Tensor:
    """The triangular basis [..., knots] on even knots over 0..1. It sums to 1 on that range."""
    centres = torch.arange(knots, dtype=values.dtype, device=values.device)
    return (1 - (values[..., None] * (knots - 1) - centres).abs()).clamp_min(0)


class KanHead(nn.Module):
    """logit_o = bias_o + scale_o * sum_i phi_io(a_i), with each phi piecewise linear on 0..1.

    With two knots every curve is a straight line, and this is a linear head.
    """

    def __init__(self, concepts: int, classes: int, knots: int) -> None:
        super().__init__()
        self.knots = knots
        self.heights = nn.Parameter(torch.zeros(concepts, knots, classes))
        self.scale = nn.Parameter(torch.ones(classes))
        self.bias = nn.Parameter(torch.zeros(classes))

    def forward(self, activations: Tensor) -> Tensor:
        """Logits [B, C] from activations [B, M]."""
        basis = hats(activations, self.knots).flatten(-2)
        return self.bias + self.scale * (basis @ self.heights.flatten(0, 1))

    def curves(self, values: Tensor, concepts: Tensor | slice = slice(None)) -> Tensor:
        """What each chosen concept adds to each logit [M, V, C] at its values [M, V]."""
        return self.scale * (hats(values, self.knots) @ self.heights[concepts])

    def roughness(self) -> Tensor:
        """The curves' squared bends. Penalised, they stay straight where there are no data."""
        return self.heights.diff(n=2, dim=1).square().sum() / self.heights.shape[2]

    @torch.no_grad()
    def centre(self, mean_basis: Tensor, temperature: float) -> None:
        """Divide the logits by a temperature, and measure each curve from its average.

        mean_basis [M, knots] is the mean of `hats` over the data. Afterwards a contribution of 0
        means "as in the average image, for the average class".
        """
        heights = self.heights * self.scale
        heights -= heights.mean(2, keepdim=True)
        average = mean_basis[:, None, :] @ heights
        self.heights.copy_((heights - average) / self.scale)
        self.bias.add_(average.sum((0, 1))).div_(temperature)
        self.scale.div_(temperature)
