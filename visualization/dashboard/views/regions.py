"""Regions: the K-means regions, and the concepts in the chosen one."""

import numpy as np

from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import Context, panel
from visualization.dashboard.views.photo import concepts_in
from visualization.figures.overlays import Frame, data_uri

LISTED = 14


@panel
def regions(base: Explanation, frame: Frame, region: int, concept: int) -> Context:
    layout = base.spatial
    return {
        "picture": data_uri(frame.outlined(frame.region_picture, region)),
        "sizes": np.bincount(layout.regions.ravel()).tolist(),
        "found": [(j, layout.evidence[region, j]) for j in concepts_in(base, region)[:LISTED]],
    }
