"""Unbalanced entropic optimal transport, solved in the log domain."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

CHECK_EVERY = 5


@dataclass(frozen=True)
class Transport:
    log_plan: Tensor  # [B, K, M]
    mu: Tensor  # [B, K], the mass that each region offered
    converged: Tensor  # [B] bool
    iterations: int

    @property
    def plan(self) -> Tensor:
        return self.log_plan.exp()

    @property
    def dropped_mass(self) -> Tensor:
        """[B]: offered less transported. Negative where cheap routes drew in extra mass."""
        return self.mu.sum(-1) - self.plan.sum((-2, -1))


def sinkhorn(
    cost: Tensor,
    mu: Tensor,
    nu: Tensor,
    epsilon: float,
    tau: float,
    max_iterations: int = 2000,
    tolerance: float = 1e-5,
) -> Transport:
    """Minimise <cost, P> + epsilon KL(P | mu x nu) + tau KL(P 1 | mu) + tau KL(P' 1 | nu).

    cost is [B, K, M], mu [B, K] and nu [B, M]; masses may be zero. An infinite tau gives balanced
    transport. It has converged when an iteration changes no row's mass by more than `tolerance`,
    relatively. Gradients flow through the iterations.
    """
    log_mu, log_nu = mu.log()[..., :, None], nu.log()[..., None, :]
    log_kernel = -cost / epsilon
    to_concepts, to_regions = log_kernel + log_nu, log_kernel + log_mu
    damping = 1 / (1 + epsilon / tau)
    # The dual potentials, in units of epsilon.
    f, g = torch.zeros_like(log_mu), torch.zeros_like(log_nu)
    converged = torch.zeros(cost.shape[:-2], dtype=torch.bool, device=cost.device)
    iteration = 0
    for iteration in range(1, max_iterations + 1):
        previous = f
        f = -damping * (to_concepts + g).logsumexp(-1, keepdim=True)
        g = -damping * (to_regions + f).logsumexp(-2, keepdim=True)
        if math.isfinite(tau):
            # Plain iterations crawl along (f + s, g - s) when epsilon << tau; the best s is known.
            ratio = epsilon / tau
            supply = (log_mu - ratio * f).logsumexp(-2, keepdim=True)
            demand = (log_nu - ratio * g).logsumexp(-1, keepdim=True)
            shift = (supply - demand) / (2 * ratio)
            f, g = f + shift, g - shift
        if iteration % CHECK_EVERY == 0 or iteration == max_iterations:
            converged = (f - previous).abs().amax((-2, -1)) < tolerance
            if converged.all():
                break
    return Transport(to_concepts + log_mu + f + g, mu, converged, iteration)


def suppressed_transport(
    cost: Tensor,
    background: Tensor,
    lambda_bg: float,
    epsilon: float,
    tau: float,
    max_iterations: int = 2000,
) -> Transport:
    """Transport between uniform masses, with lambda_bg added to background [B, K] regions' cost."""
    *batch, k, m = cost.shape
    mu, nu = cost.new_full((*batch, k), 1 / k), cost.new_full((*batch, m), 1 / m)
    penalised = cost + lambda_bg * background[..., None]
    return sinkhorn(penalised, mu, nu, epsilon, tau, max_iterations)
