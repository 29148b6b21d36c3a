"""Each class's most telling detail: a region that its photos share and similar classes lack.

It may be a crest, or a logo in the corner. Nothing ties it to the subject, so a shortcut shows.
"""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from otfcbm.features.examples import Examples

PHOTOS, PROPOSERS, RIVALS = 12, 4, 6  # of each class; of those, that propose regions; classes


def telling_details(examples: Examples, width: int) -> Tensor:
    """[C, D]: a unit token for each class, or zeros for one with no examples."""
    details = torch.zeros(len(examples.dataset.classes), width)
    chosen = {label: members[:PHOTOS].tolist() for label, members in examples.members.items()}
    labels = list(chosen)
    summaries = [examples.read(chosen[label], ["summary"])["summary"].mean(0) for label in labels]
    means = normalize(torch.stack(summaries))
    nearest = (means @ means.T - 2 * torch.eye(len(means))).argsort(1, descending=True)
    for label, order in zip(
        labels, nearest[:, : min(RIVALS, len(labels) - 1)].tolist(), strict=True
    ):
        own = region_tokens(examples.read(chosen[label], ["regions"])["regions"], width)
        proposed = own[:PROPOSERS].flatten(0, 1)
        matches, regions = (own @ proposed.T).max(1)  # [photos, proposals]
        # A proposal matches its own photo perfectly, which the median overlooks.
        elsewhere = torch.zeros(len(proposed))
        for rival in order:
            theirs = examples.read(chosen[labels[rival]], ["regions"])["regions"]
            found = (region_tokens(theirs, width) @ proposed.T).amax(1)
            elsewhere = elsewhere.maximum(found.median(0).values)
        best = (matches.median(0).values - elsewhere).argmax()
        details[label] = normalize(own[np.arange(len(own)), regions[:, best]].mean(0), dim=0)
    return details


def region_tokens(regions: Tensor, width: int) -> Tensor:
    return normalize(regions[..., :width], dim=-1)
