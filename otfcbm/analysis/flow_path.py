"""What is the flow? A region's path through the velocity field, drawn in two dimensions."""

from dataclasses import dataclass

import numpy as np
import torch

from otfcbm.analysis.deletion import checked_region
from otfcbm.model.explanation import Explanation

NAMED_CONCEPTS = 6


@dataclass(frozen=True, eq=False)
class FlowPath:
    path: np.ndarray  # [steps + 1, 2], from the region at t = 0 to its end at t = 1
    concepts: np.ndarray  # [named, 2]
    nearest: np.ndarray  # the concepts nearest the path's end in the full space, nearest first
    variance_shown: float  # the share of the spread of the path and those concepts that 2-D keeps


def flow_path(e: Explanation, region: int) -> FlowPath:
    """The plane is the one that best holds the path and the concepts nearest its end.

    Args:
        e: The explanation.
        region: The region, from 0.

    Example:
        model.concepts[flow_path(e, 0).nearest[0]]
    """
    layout = e.spatial
    start, concepts = layout.x[checked_region(e, region)], layout.grounding.concepts
    path = layout.grounding.field.integrate(start[None, None], layout.condition[None])[:, 0, 0]
    nearest = (concepts - path[-1]).norm(dim=1).argsort()[:NAMED_CONCEPTS]
    shown = torch.cat([path[::4], concepts[nearest]])
    _, spread, axes = torch.linalg.svd(shown - shown.mean(0), full_matrices=False)
    share = spread[:2].square().sum() / spread.square().sum().clamp_min(1e-12)
    flat_path, flat_concepts = (
        ((x - shown.mean(0)) @ axes[:2].T).numpy() for x in (path, concepts)
    )
    return FlowPath(flat_path, flat_concepts, nearest.numpy(), float(share))
