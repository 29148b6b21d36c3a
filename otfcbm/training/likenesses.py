"""Finding concepts: each class's mean look on a few parts, and which parts those should be."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from otfcbm.base.progress import chunks
from otfcbm.features.examples import Examples
from otfcbm.method.likeness import CLEAR_LEAD, Likeness
from otfcbm.method.wiring import DETAIL, FOCUS, SUBJECT
from otfcbm.training.details import region_tokens, telling_details

FOLDS = 4
CANDIDATES = 12
NEARLY_ALWAYS = 0.9  # A part must show this often,
COMPACT = 0.75  # and have this much of itself in one region, or no heatmap could point at it.
SAMPLE = 4000
BELOW_FLOOR = 0.01
SHARPNESSES = (8, 12, 18, 27)
DETAIL_HANDICAP = 0.05
WORTH_ADDING = 1e-3  # in nats

Moments = list[Tensor]  # what `Likeness.fit` takes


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
    """On up to `count` parts, added one by one while they tell the classes apart better."""
    sample, candidates = examples.only(examples.sample(SAMPLE)), [*_parts(examples), DETAIL]
    scores, labels = _likenesses(sample, candidates).held_out, torch.from_numpy(sample.labels)
    accuracies = (scores.argmax(2) == labels[:, None]).float().mean(0)
    # A detail is a strong witness or a very poor one. If strong, it explains best and goes first.
    if accuracies[-1] >= accuracies.max() - DETAIL_HANDICAP:
        chosen, misfit = [len(candidates) - 1], _misfit(scores[:, -1:], labels)
    else:
        chosen, misfit, candidates = [], np.inf, candidates[:-1]
    while len(chosen) < min(count, len(candidates)):
        others = (i for i in range(len(candidates)) if i not in chosen)
        lower, best = min((_misfit(scores[:, [*chosen, i]], labels), i) for i in others)
        if lower > misfit - WORTH_ADDING:
            break
        misfit, chosen = lower, [*chosen, best]
    return _likenesses(examples, [candidates[i] for i in chosen])


def _misfit(scores: Tensor, labels: Tensor) -> float:
    return min(
        float(cross_entropy(sharpness * scores.mean(1), labels)) for sharpness in SHARPNESSES
    )


def _parts(examples: Examples) -> list[int]:
    """Annotated parts that suit; failing those, the two that every photo has."""
    read = examples.read(examples.sample(512), ("visible", "spans"))
    visible, compact = read["visible"].mean(0), read["spans"].amax(2).mean(0)
    suits = (visible >= NEARLY_ALWAYS) & (compact >= COMPACT) & examples.dataset.has_locations
    suits[[SUBJECT, FOCUS]] = False
    ranked = [
        part for part in visible.argsort(descending=True, stable=True).tolist() if suits[part]
    ]
    return ranked[:CANDIDATES] if len(ranked) > 1 else [FOCUS, SUBJECT]


def _likenesses(examples: Examples, parts: list[int]) -> Likenesses:
    folds, classes = folds_of(examples), len(examples.dataset.classes)
    width = examples.read([0], ["tokens"])["tokens"].shape[2]
    fixed = [part for part in parts if part != DETAIL]
    parts = fixed + [DETAIL] * (DETAIL in parts)
    moments = {fold: _moments(examples.where(folds == fold), fixed) for fold in np.unique(folds)}
    likeness = Likeness(width, len(parts), classes)

    def fit_without(fold: int | None) -> None:
        kept = [own for other, own in moments.items() if other != fold]
        totals = [torch.stack(each).sum(0) for each in zip(*kept, strict=True)]
        if DETAIL in parts:
            rest = examples.where(folds != fold)
            more = _moments(rest, [], telling_details(rest, width))
            totals = [torch.cat(pair) for pair in zip(totals, more, strict=True)]
        likeness.fit(*totals)

    held_out = torch.zeros(len(examples), len(parts), classes)
    visible = torch.ones(len(examples), len(parts))
    for fold in moments:
        fit_without(fold)
        for positions in chunks(np.flatnonzero(folds == fold).tolist(), 128):
            read = examples.read(positions, ("tokens", "visible", "regions"))
            held_out[positions] = likeness.of_parts(parts, read["tokens"], read["regions"])
            visible[positions, : len(fixed)] = read["visible"][:, fixed]
    fit_without(None)
    own = held_out[torch.arange(len(examples)), :, torch.from_numpy(examples.labels)]
    likeness.floor = own.quantile(BELOW_FLOOR, dim=0) - 2 * CLEAR_LEAD
    return Likenesses(tuple(parts), likeness, held_out, visible)


def _moments(examples: Examples, parts: list[int], details: Tensor | None = None) -> Moments:
    """Of some parts or, given each class's detail, of each photo's region that is most like it.

    Altered copies count too, so that habitat is a spread to ignore.
    """
    table, totals = examples.table, [torch.zeros(())] * 3
    pairs = zip(examples.indices, examples.labels.tolist(), strict=True)
    for chunk in chunks([(row, label) for i, label in pairs for row in table.rows_of[i]], 512):
        rows, labels = zip(*chunk, strict=True)
        if details is None:
            read = table.read(rows, ("tokens", "visible"))
            tokens = normalize(read["tokens"][:, parts], dim=2).transpose(0, 1)
            weights = read["visible"][:, parts].T[..., None]
        else:
            regions = region_tokens(table.read(rows, ["regions"])["regions"], details.shape[1])
            best = (regions @ details[list(labels), :, None]).argmax(1, keepdim=True)
            tokens, weights = (
                regions.take_along_dim(best, 1).transpose(0, 1),
                torch.ones(1, len(rows), 1),
            )
        members = weights * one_hot(torch.tensor(labels), len(examples.dataset.classes))
        added = (members.sum(1), members.mT @ tokens, (weights * tokens).mT @ tokens)
        totals = [total + more for total, more in zip(totals, added, strict=True)]
    return totals
