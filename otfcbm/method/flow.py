"""The velocity field that carries regions x_0 to concepts x_1, and the alignment read from it."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import relu

from otfcbm.method.kan import hats

TIME_KNOTS = 5
MIDPOINT_KNOT = TIME_KNOTS // 2
CACHE_FLOATS = 200_000


class VelocityField(nn.Module):
    """v(x_t, t, condition) = x_t A(t) + MLP(x_t, t) + condition B, with A piecewise linear in t.

    A narrow MLP cannot reach every direction of the shared space. The linear terms can, and cost
    almost nothing when all K x M pairs are scored.
    """

    def __init__(self, width: int, hidden: int, condition_width: int = 0) -> None:
        super().__init__()
        self.linear = nn.Parameter(torch.zeros(TIME_KNOTS, width, width))
        self.from_condition = nn.Parameter(torch.zeros(condition_width, width))
        self.from_state = nn.Linear(width, hidden, bias=False)
        self.from_time = nn.Linear(TIME_KNOTS, hidden)
        self.out = nn.Linear(hidden, width)
        if self.linear.is_meta:  # Weights will be loaded, and `normal_` takes a second here.
            return
        nn.init.normal_(self.from_state.weight)  # Its input has unit length, not unit variance.
        nn.init.normal_(self.out.weight, std=0.01)
        nn.init.zeros_(self.out.bias)

    def forward(self, x_t: Tensor, t: Tensor, condition: Tensor) -> Tensor:
        """Velocities [B, P, D] at points x_t [B, P, D] and times t [B, P]; condition is [B, G]."""
        time = hats(t, TIME_KNOTS)
        hidden = relu(self.from_state(x_t) + self.from_time(time))
        linear = (time[..., None] * x_t[..., None, :]).flatten(-2) @ self.linear.flatten(0, 1)
        return linear + self.out(hidden) + self._drift(condition)

    def alignment(self, x: Tensor, c: Tensor, condition: Tensor) -> Tensor:
        """S[b, k, j] = -|v((x_k + c_j) / 2, 1/2, condition) - (c_j - x_k)|².

        With h the hidden layer and W the output weights, the error is W h + r_k + q_j. Expanding
        its square needs no [B, K, M, D] tensor.
        """
        half_linear, w = self.linear[MIDPOINT_KNOT] / 2, self.out.weight
        r = x @ half_linear + x + self.out.bias + self._drift(condition)
        q = c @ half_linear - c
        direct = r.square().sum(-1, keepdim=True) + q.square().sum(-1) + 2 * r @ q.T

        midpoint = self.from_time(hats(x.new_tensor(0.5), TIME_KNOTS))
        from_x, from_c = self.from_state(x) / 2 + midpoint, self.from_state(c) / 2
        gram, along_q = w.T @ w, 2 * q @ w
        # A few images at a time stay in the processor's cache, which is several times faster.
        size = len(x) if x.is_cuda else max(1, CACHE_FLOATS // (x.shape[1] * from_c.numel()))
        through_h = []
        for first, along_r in zip(from_x.split(size), (2 * r @ w).split(size), strict=True):
            h = (first[:, :, None] + from_c).relu_()
            through_h.append(torch.linalg.vecdot(h, h @ gram + along_r[:, :, None] + along_q))
        return -(torch.cat(through_h) + direct)

    def integrate(self, x_0: Tensor, condition: Tensor, steps: int = 24) -> Tensor:
        """The paths [steps + 1, B, P, D] from x_0 [B, P, D], by the midpoint rule."""
        path = [x_0]
        for step in range(steps):
            t = x_0.new_full(x_0.shape[:-1], step / steps)
            halfway = path[-1] + self(path[-1], t, condition) / (2 * steps)
            path.append(path[-1] + self(halfway, t + 0.5 / steps, condition) / steps)
        return torch.stack(path)

    def _drift(self, condition: Tensor) -> Tensor:
        """[B, 1, D]; zero for a field that was built without a condition."""
        return (condition[:, : len(self.from_condition)] @ self.from_condition)[:, None]


@dataclass(frozen=True)
class FlowSample:
    """The field's velocity and the straight line's, [B, P, D] each, for P pairs an image."""

    velocity: Tensor
    target: Tensor

    @property
    def squared_error(self) -> Tensor:
        """[B, P]. Its mean is the flow-matching loss, and the VMSE."""
        return (self.velocity - self.target).square().sum(-1)

    @property
    def cosine(self) -> Tensor:
        """[B, P]. Its mean is the MCR; the share below zero is the NPE."""
        return torch.cosine_similarity(self.velocity, self.target, dim=-1)


def sample_flow(
    field: VelocityField, x: Tensor, c: Tensor, condition: Tensor, log_plan: Tensor, pairs: int
) -> FlowSample:
    """Draw pairs (x_0, x_1) from a plan [B, K, M] and evaluate the field at a uniform time."""
    drawn = torch.multinomial(log_plan.detach().flatten(1).softmax(1), pairs, replacement=True)
    x_0 = x.take_along_dim((drawn // len(c))[..., None], dim=1)
    x_1 = c[drawn % len(c)]
    t = torch.rand(drawn.shape, dtype=x.dtype, device=x.device)
    x_t = torch.lerp(x_0, x_1, t[..., None])
    return FlowSample(field(x_t, t, condition), x_1 - x_0)
