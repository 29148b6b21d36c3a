"""The cost of moving a region x to a concept c: a learned sum of 18 bases."""

import torch
from torch import Tensor, nn

# Two are redundant by algebra: 1 - cos and (1 - cos)² are sums of 1, cos and cos². The rest
# differ because x is not normalised.
BASIS_NAMES = (
    *("1", "d", "d²", "log(1 + d²)"),
    *("cos", "cos²", "1 - cos", "(1 - cos)²", "dot"),
    *("RBF 0.1", "RBF 0.5", "RBF 1", "dot · RBF 1"),
    *("1 / (1 + d²)", "exp(-d)", "exp(-2d)"),
    *("norm gap", "relative norm gap"),
)
STARTING_BASIS = {"learned": "1 - cos", "cosine": "1 - cos", "euclidean": "d²"}


def cost_bases(x: Tensor, c: Tensor) -> Tensor:
    """[18, B, K, M] for regions x [B, K, D] and concepts c [M, D], in the order of the names."""
    dot = x @ c.T
    x_norm, c_norm = x.norm(dim=-1, keepdim=True), c.norm(dim=-1)
    d2 = (x_norm.square() + c_norm.square() - 2 * dot).clamp_min(1e-8)
    d = d2.sqrt()
    cos = dot / (x_norm * c_norm).clamp_min(1e-8)
    # The floor keeps far pairs out of denormal numbers, which are very slow.
    rbf = [(-d2 / (2 * width**2)).clamp_min(-30).exp() for width in (0.1, 0.5, 1.0)]
    gap = (x_norm - c_norm).abs()
    return torch.stack(
        [
            *(torch.ones_like(d), d, d2, d2.log1p()),
            *(cos, cos.square(), 1 - cos, (1 - cos).square(), dot),
            *(*rbf, dot * rbf[2]),
            *(1 / (1 + d2), (-d).exp(), (-2 * d).exp()),
            *(gap, gap / (x_norm + c_norm).clamp_min(1e-8)),
        ]
    )


class Cost(nn.Module):
    """c_theta(x, c) = <theta, bases(x, c)>. The fixed costs are a theta with a single 1."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        theta = torch.tensor([float(name == STARTING_BASIS[kind]) for name in BASIS_NAMES])
        self.theta = nn.Parameter(theta, requires_grad=kind == "learned")

    def forward(self, x: Tensor, c: Tensor) -> Tensor:
        return torch.tensordot(self.theta, cost_bases(x, c), dims=1)
