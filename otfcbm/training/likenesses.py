"""Finding concepts: each class's mean look on a few parts, and which parts those should be."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from otfcbm.base.progress import chunks
from otfcbm.features.examples import Examples
from otfcbm.method.likeness import CLEAR_LEAD, Likeness
from otfcbm.method.wiring import FOCUS, SUBJECT

FOLDS = 4
CANDIDATES = 12
NEARLY_ALWAYS = 0.9  # A part must show this often,
COMPACT = 0.75  # and have this much of itself in one region, or no heatmap could point at it.
SAMPLE = 4000
BELOW_FLOOR = 0.01
SHARPNESSES = (8, 12, 18, 27)


@dataclass(frozen=True)
class Likenesses:
    parts: tuple[int, ...]
    fitted: Likeness  # on all the examples
    held_out: Tensor  # [n, F, C]: each example's scores from a fit that did not see it
    visible: Tensor  # [n, F]


def folds_of(examples: Examples) -> np.ndarray:
    """[n] in 0..3, with every class spread evenly over them."""
    folds, random = np.zeros(len(examples), int), np.random.default_rng(0)
    for label, members in examples.members.items():
        folds[members] = (random.permutation(len(members)) + label) % FOLDS
    return folds


def find_likenesses(examples: Examples, count: int) -> Likenesses:
    """On up to `count` parts, chosen one by one for how well they then tell the classes apart."""
    candidates = _candidates(examples)
    if len(candidates) > count:
        sample = examples.only(examples.sample(SAMPLE))
        scores, labels = _likenesses(sample, candidates).held_out, torch.from_numpy(sample.labels)
        chosen: list[int] = []
        for _ in range(count):
            others = [i for i in range(len(candidates)) if i not in chosen]
            chosen.append(min(others, key=lambda i: _misfit(scores[:, [*chosen, i]], labels)))
        candidates = [candidates[i] for i in chosen]
    return _likenesses(examples, candidates)


def _misfit(scores: Tensor, labels: Tensor) -> float:
    return min(
        float(cross_entropy(sharpness * scores.mean(1), labels)) for sharpness in SHARPNESSES
    )


def _candidates(examples: Examples) -> list[int]:
    """Learnt parts that suit; failing those, the two that every photo has."""
    sample = examples.sample(512)
    read = examples.read(sample, ("visible", "spans"))
    visible, compact = read["visible"].mean(0), read["spans"].amax(2).mean(0)
    suits = (visible >= NEARLY_ALWAYS) & (compact >= COMPACT) & examples.dataset.has_locations
    suits[[SUBJECT, FOCUS]] = False
    ranked = [
        part for part in visible.argsort(descending=True, stable=True).tolist() if suits[part]
    ]
    return ranked[:CANDIDATES] if len(ranked) > 1 else [FOCUS, SUBJECT]


def _likenesses(examples: Examples, parts: list[int]) -> Likenesses:
    folds, classes = folds_of(examples), len(examples.dataset.classes)
    moments = {fold: _moments(examples.where(folds == fold), parts) for fold in np.unique(folds)}
    totals = [torch.stack(each).sum(0) for each in zip(*moments.values(), strict=True)]
    likeness = Likeness(totals[1].shape[2], len(parts), classes)
    held_out = torch.zeros(len(examples), len(parts), classes)
    visible = torch.zeros(len(examples), len(parts))
    for fold, left_out in moments.items():
        likeness.fit(*(total - part for total, part in zip(totals, left_out, strict=True)))
        for positions in chunks(np.flatnonzero(folds == fold).tolist(), 256):
            read = examples.read(positions, ("tokens", "visible"))
            held_out[positions] = likeness(read["tokens"][:, parts, None])[:, :, 0]
            visible[positions] = read["visible"][:, parts]
    likeness.fit(*totals)
    own = held_out[torch.arange(len(examples)), :, torch.from_numpy(examples.labels)]
    likeness.floor = own.quantile(BELOW_FLOOR, dim=0) - 2 * CLEAR_LEAD
    return Likenesses(tuple(parts), likeness, held_out, visible)


def _moments(examples: Examples, parts: list[int]) -> list[Tensor]:
    """What `Likeness.fit` takes. Altered copies count, so habitat is a spread to ignore."""
    table, totals = examples.table, [torch.zeros(())] * 3
    pairs = zip(examples.indices, examples.labels.tolist(), strict=True)
    for chunk in chunks([(row, label) for i, label in pairs for row in table.rows_of[i]], 512):
        rows, labels = zip(*chunk, strict=True)
        read = table.read(rows, ("tokens", "visible"))
        tokens = normalize(read["tokens"][:, parts], dim=2).transpose(0, 1)
        weights = read["visible"][:, parts].T[..., None]
        members = weights * one_hot(torch.tensor(labels), len(examples.dataset.classes))
        added = (members.sum(1), members.mT @ tokens, (weights * tokens).mT @ tokens)
        totals = [total + more for total, more in zip(totals, added, strict=True)]
    return totals
