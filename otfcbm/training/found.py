"""The last stage: found concepts carry what the named ones cannot, and no more."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.kan import KanHead
from otfcbm.method.likeness import CLEAR_LEAD
from otfcbm.method.network import Network
from otfcbm.method.readout import Readout
from otfcbm.method.whereabouts import FOUND_IN_SIGHT, hidden_gap
from otfcbm.training.head import fit_head
from otfcbm.training.likenesses import FOLDS, Likenesses, find_likenesses, folds_of

MOST_A_CLASS = 100  # Their held-out scores are kept in memory.
CLEAR_LOGIT = 2.5  # of a likeness with a clear lead
# What all of a class's likenesses together may add to its logit, against the named head's.
LIFTS = torch.logspace(-1, 2, 121)
NEAR_TIE = 0.03  # as a share of the mean lead: an error or a success this narrow counts in part


def add_found_concepts(
    network: Network,
    training: Examples,
    validation: Examples,
    named: Examples,
    settings: Settings,
    track: Track,
) -> Tensor:
    """Extend a network whose named head is fitted. `named` is `activations_of` all examples.

    Their weight is set on predictions for examples that were held out, since a model is always
    surer of what it was fitted on. Returns such logits for the validation examples.
    """
    training = training.at_most(MOST_A_CLASS)
    everything = replace(training, indices=[*training.indices, *validation.indices])
    likenesses = find_likenesses(everything, settings.found_per_class)
    readout = _readout(likenesses.held_out[0].numel(), settings)
    scores = likenesses.fitted.leads(likenesses.held_out)
    seen = readout.region_logits(scores.flatten(1)).view_as(scores)
    hidden = hidden_gap(seen, likenesses.visible[..., None], FOUND_IN_SIGHT)
    votes = readout.squash(seen - hidden).mean(1)

    fitted, folds = replace(named, indices=training.indices), folds_of(training)
    logits = torch.zeros_like(votes)
    logits[len(training) :] = _logits(network.head, replace(named, indices=validation.indices))
    for fold in track(range(FOLDS), "Finding concepts"):
        if (held := folds == fold).any() and not held.all():
            head = fit_head(fitted.where(~held), settings)
            logits[np.flatnonzero(held)] = _logits(head, fitted.where(held))

    lift = quietest_lift(logits, votes, torch.from_numpy(everything.labels), settings.quietness)
    _extend(network, likenesses, readout, lift)
    return (logits + lift * votes)[len(training) :]


def quietest_lift(named: Tensor, votes: Tensor, labels: Tensor, points: float) -> float:
    """The least weight for votes [n, C] that comes within some points of the best top-1."""
    errors = []
    for lift in LIFTS:
        logits = named + lift * votes
        rival = logits.scatter(1, labels[:, None], -torch.inf).amax(1)
        leads = logits.gather(1, labels[:, None])[:, 0] - rival
        errors.append(100 * (-leads / (NEAR_TIE * leads.abs().mean() + 1e-6)).sigmoid().mean())
    good = torch.stack(errors) <= min(errors) + points
    return float(LIFTS[good][0])


def _readout(count: int, settings: Settings) -> Readout:
    """A likeness is at one half when it ties with another class's."""
    readout = Readout(count, 1, settings.dead_zone, False).requires_grad_(False)
    readout.centre.fill_(-CLEAR_LEAD)
    readout.log_scale.fill_(np.log(CLEAR_LOGIT / CLEAR_LEAD))
    return readout


def _logits(head: KanHead, examples: Examples) -> Tensor:
    parts = np.array_split(np.arange(len(examples)), len(examples) // 256 + 1)
    return torch.cat([head(examples.read(part.tolist())["activations"]) for part in parts])


def _extend(network: Network, likenesses: Likenesses, own: Readout, lift: float) -> None:
    """Each likeness lifts its own class alone, along a straight curve."""
    old, before, parts = network.head, network.readout, len(likenesses.parts)
    named, knots, classes = old.heights.shape
    network.wiring = network.wiring.model_copy(update={"found_parts": likenesses.parts})
    m = network.wiring.concept_count(classes)
    readout = Readout(m, before.top_regions, before.dead_zone, False).requires_grad_(False)
    readout.adopt(list(range(named)), before)
    readout.adopt(list(range(named, m)), own)
    head = KanHead(m, classes, knots).requires_grad_(False)
    curves = torch.linspace(0, lift / parts, knots)[:, None] * torch.eye(classes)[:, None]
    head.heights.copy_(torch.cat([old.heights, curves.repeat(parts, 1, 1)]))
    head.bias.copy_(old.bias)
    network.likeness, network.readout, network.head = likenesses.fitted, readout, head
