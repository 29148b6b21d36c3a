"""The last stage: found concepts carry what the named ones cannot, and no more."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, pad, softplus

from otfcbm.base.progress import Track
from otfcbm.base.settings import Settings
from otfcbm.features.examples import Examples
from otfcbm.method.kan import KanHead, hats
from otfcbm.method.network import Network
from otfcbm.method.readout import Readout
from otfcbm.method.whereabouts import where_gap
from otfcbm.training.head import fit_head
from otfcbm.training.likenesses import FOLDS, Likenesses, find_likenesses, folds_of
from otfcbm.training.steps import minimise

# A likeness is present in all but this share of its own class's photos, and typically this high.
MISSED, TYPICAL_LOGIT = 0.12, 1.3
STEPS, RATE, BATCH_SIZE = 300, 0.05, 1024
UNIFORMITY = 0.05  # how strongly every class's curve is held to the common one


def add_found_concepts(
    network: Network,
    training: Examples,
    validation: Examples,
    named: Examples,
    settings: Settings,
    track: Track,
) -> Tensor:
    """Extend a network whose named head is fitted. `named` is `activations_of` all examples.

    Every weight is set on predictions for examples that were held out, since a model is always
    surer of what it was fitted on. Returns such logits for the validation examples.
    """
    everything = replace(training, indices=[*training.indices, *validation.indices])
    likenesses = find_likenesses(everything, settings.found_per_class)
    labels = torch.from_numpy(everything.labels)
    readout = _readout(likenesses, labels, settings)
    gaps = where_gap(torch.ones(*likenesses.visible.shape, 1), likenesses.visible).mT
    logits = readout.region_logits(likenesses.held_out.flatten(1)).view_as(likenesses.held_out)
    found = readout.squash(logits - gaps)

    fitted, folds = replace(named, indices=training.indices), folds_of(training)
    named_logits = torch.zeros(len(everything), found.shape[2])
    named_logits[len(training) :] = _logits(
        network.head, replace(named, indices=validation.indices)
    )
    for fold in track(range(FOLDS), "Finding concepts"):
        if (held := folds == fold).any() and not held.all():
            head = fit_head(fitted.where(~held), settings)
            named_logits[np.flatnonzero(held)] = _logits(head, fitted.where(held))

    blend = _Blend(found.shape[1], found.shape[2], settings.knots)

    def loss(random: np.random.Generator) -> Tensor:
        rows = random.permutation(len(labels))[:BATCH_SIZE]
        return blend.loss(named_logits[rows], found[rows], labels[rows], len(labels), settings)

    minimise(loss, blend.parameters(), STEPS, RATE, settings.seed)
    _extend(network, likenesses, readout, blend)
    return torch.add(*blend(named_logits, found))[len(training) :]


class _Blend(nn.Module):
    """A weight for the named logits, and a rising curve by which each likeness lifts its class."""

    def __init__(self, parts: int, classes: int, knots: int) -> None:
        super().__init__()
        self.log_trust = nn.Parameter(torch.zeros(()))
        self.rises = nn.Parameter(torch.zeros(parts, 1, knots - 1))
        self.log_gains = nn.Parameter(torch.zeros(classes, 1))

    @property
    def heights(self) -> Tensor:
        """[F, C, knots]."""
        return pad(softplus(2 * self.rises).cumsum(2), (1, 0)) * self.log_gains.exp()

    def forward(self, named_logits: Tensor, found: Tensor) -> tuple[Tensor, Tensor]:
        heights = self.heights
        lifts = (hats(found, heights.shape[2]) * heights).sum((1, 3))
        return self.log_trust.exp() * named_logits, lifts

    def loss(
        self, named_logits: Tensor, found: Tensor, labels: Tensor, count: int, settings: Settings
    ) -> Tensor:
        named, lifts = self(named_logits, found)
        leaders = (named + lifts).topk(2).indices
        lead, found_lead = (-x.gather(1, leaders).diff().mean() for x in (named + lifts, lifts))
        # One example's worth of doubt keeps the weights finite when there are no errors.
        fit = cross_entropy(named + lifts, labels, label_smoothing=1 / (count + 2))
        spread = UNIFORMITY * self.log_gains.square().mean()
        return fit + spread + settings.quietness * found_lead / lead.clamp_min(1e-3)


def _readout(likenesses: Likenesses, labels: Tensor, settings: Settings) -> Readout:
    scores = likenesses.held_out
    own, (_, parts, classes) = scores[torch.arange(len(labels)), :, labels], scores.shape
    low, typical = own.quantile(torch.tensor([MISSED, 0.5]), dim=0)
    # Where every photo of a class is alike, halfway to the other classes is still a likeness.
    low = torch.minimum(low, torch.lerp(typical, scores.mean((0, 2)), 0.2))
    readout = Readout(parts * classes, 1, settings.dead_zone, False).requires_grad_(False)
    readout.centre.copy_(low.repeat_interleave(classes))
    scales = TYPICAL_LOGIT / (typical - low).clamp_min(0.01)
    readout.log_scale.copy_(scales.log().repeat_interleave(classes))
    return readout


def _logits(head: KanHead, examples: Examples) -> Tensor:
    parts = np.array_split(np.arange(len(examples)), len(examples) // 256 + 1)
    return torch.cat([head(examples.read(part.tolist())["activations"]) for part in parts])


def _extend(network: Network, likenesses: Likenesses, own: Readout, blend: _Blend) -> None:
    named, (_, classes, knots), old = network.wiring.named_count, blend.heights.shape, network.head
    network.wiring = network.wiring.model_copy(update={"found_parts": likenesses.parts})
    m, before = network.wiring.concept_count(classes), network.readout
    readout = Readout(m, before.top_regions, before.dead_zone, False).requires_grad_(False)
    readout.adopt(list(range(named)), before)
    readout.adopt(list(range(named, m)), own)
    head = KanHead(m, classes, knots).requires_grad_(False)
    own_class_only = torch.diag_embed(blend.heights.mT, dim1=1, dim2=3).flatten(0, 1)
    head.heights.copy_(torch.cat([blend.log_trust.exp() * old.heights, own_class_only]))
    head.bias.copy_(blend.log_trust.exp() * old.bias)
    network.likeness, network.readout, network.head = likenesses.fitted, readout, head
