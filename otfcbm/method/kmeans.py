"""Batched, deterministic K-means.

Everything is computed from the N x N squared distances, so an iteration's cost does not depend
on the 768 dimensions of a patch.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

CANDIDATE_SHARE = 0.15


def kmeans(points: Tensor, k: int, *, seed: int = 0, max_iterations: int = 30) -> Tensor:
    """Labels [B, N] that locally minimise the inertia of points [B, N, D]. No cluster is empty.

    An image's labels do not depend on the rest of its batch. Seed 0 involves no randomness.
    """
    distances = torch.cdist(points, points).square()
    centres = _greedy_centres(distances, k, seed)
    labels = distances.take_along_dim(centres[:, None, :], dim=2).argmin(2)
    # Identical points tie, which would leave some centres without a member.
    labels.scatter_(1, centres, torch.arange(k, device=points.device).expand_as(centres))
    for _ in range(max_iterations):
        members = one_hot(labels, k).to(points.dtype)
        members = members / members.sum(1, keepdim=True)
        to_members = distances @ members
        # The mean distance to a cluster's members, less its variance, is that to its centroid.
        moved = (to_members - (members * to_members).sum(1, keepdim=True) / 2).argmin(2)
        keeps_every_cluster = one_hot(moved, k).any(1).all(1)
        moved = torch.where(keeps_every_cluster[:, None], moved, labels)
        if torch.equal(moved, labels):
            break
        labels = moved
    return labels


def _greedy_centres(distances: Tensor, k: int, seed: int) -> Tensor:
    """K point indices [B, K], each the candidate that lowers the inertia most."""
    batch, count, _ = distances.shape
    generator = torch.Generator().manual_seed(seed)
    nearest = distances.new_full((batch, 1, count), torch.inf)
    taken = torch.zeros(batch, count, dtype=torch.bool, device=distances.device)
    centres = []
    for _ in range(k):
        candidates = torch.arange(count)
        if seed:
            shuffled = torch.randperm(count, generator=generator)
            candidates = shuffled[: max(k, round(CANDIDATE_SHARE * count))]
        candidates = candidates.to(distances.device)
        rows = distances[:, candidates] if seed else distances
        inertia = torch.minimum(rows, nearest).sum(2).masked_fill(taken[:, candidates], torch.inf)
        centre = candidates[inertia.argmin(1)]
        taken.scatter_(1, centre[:, None], True)
        nearest = torch.minimum(nearest, distances.take_along_dim(centre[:, None, None], dim=1))
        centres.append(centre)
    return torch.stack(centres, 1)
