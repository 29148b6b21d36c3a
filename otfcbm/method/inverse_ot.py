"""Inverse optimal transport: fitting a cost so that its plan matches the annotations."""

import torch
from torch import Tensor


def annotated_plan(support: Tensor, present: Tensor) -> Tensor:
    """[B, K, M]: equal mass for each present concept [B, M], split among the regions that hold it.

    support [B, K, M] is how much of a concept's part each region holds. The plan sums to 1, or
    to 0 when no present concept is visible.
    """
    plan = present[:, None, :] * support / support.sum(1, keepdim=True).clamp_min(1e-12)
    return plan / plan.sum((1, 2), keepdim=True).clamp_min(1e-12)


def plan_divergence(annotated: Tensor, log_plan: Tensor) -> Tensor:
    """The mean generalised KL(annotated | plan). A constant cost does not minimise it."""
    terms = torch.xlogy(annotated, annotated) - annotated * (log_plan + 1) + log_plan.exp()
    return terms.sum((1, 2)).mean()


def printed_divergence(annotated: Tensor, log_plan: Tensor, cost: Tensor) -> Tensor:
    """The paper's |(plan - annotated) * cost|, with the cost's spread divided out.

    As printed, a cost of zero is its minimum, and training finds it.
    """
    return ((log_plan.exp() - annotated) * cost / cost.std()).abs().sum((1, 2)).mean()


def reconstruction_error(annotated: Tensor, plan: Tensor) -> Tensor:
    """TRE [B]: the L1 distance between the plans."""
    return (plan - annotated).abs().sum((1, 2))
