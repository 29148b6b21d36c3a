"""The losses of both stages, and their balance."""

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, softplus

from otfcbm.base.settings import Settings
from otfcbm.features.examples import Batch
from otfcbm.method.flow import sample_flow
from otfcbm.method.grounding import Grounding
from otfcbm.method.inverse_ot import annotated_plan, plan_divergence, printed_divergence
from otfcbm.method.leakage import leakage_loss, leakage_weight
from otfcbm.method.network import Detection, Network
from otfcbm.training.head import edited

LOSSES = ("class", "concept", "grounding", "stray", "transport", "flow", "leakage")
MOMENTUM = 0.98
LABEL_SMOOTHING = 0.02
COVERED_WEIGHT = 4.0  # Few parts are painted out, and they alone tie a concept to its region.
SUREST = 0.005
MARGIN = 2.0  # in logits, so that a label just over a half still rounds the right way
# These losses are costly, and a part of the batch or of the concepts estimates them well.
PLANS_A_STEP = 12
PAIRS_A_PLAN = 24
LEAKAGE_CONCEPTS = 96
COST_SPARSITY = 1e-3


class Objective(nn.Module):
    """Each loss is divided by its running mean, so the weights say how much each one matters."""

    running: Tensor

    def __init__(self, network: Network, settings: Settings) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        # CT-CBM's way round the bottleneck. It stays here, so the trained model has none.
        widths = (len(network.standardise.mean), len(network.head.bias))
        self.residual = nn.Linear(*widths) if settings.residual else None
        self.register_buffer("running", torch.zeros(len(LOSSES)))

    def forward(
        self, batch: Batch, progress: float, cost_stage: bool
    ) -> tuple[Tensor, dict[str, float]]:
        """The total loss, and its unscaled terms. `progress` goes from 0 to 1 over the stage."""
        settings, grounding = self.settings, self.network.grounding
        if cost_stage:
            assert grounding is not None and batch.inputs.regions is not None
            x = grounding.embed(batch.inputs.regions)
            losses = self._plan_losses(grounding, x, batch, len(x), False, progress < 0.5)
            return sum(losses.values(), 0 * x.sum()), {k: v.item() for k, v in losses.items()}

        weights = {
            "class": 1.0,
            "concept": settings.concept_weight,
            "grounding": settings.grounding_weight,
            "stray": settings.stray_weight,
            "transport": settings.transport_weight,
            "flow": settings.flow_weight,
            "leakage": settings.leakage_weight * leakage_weight(progress),
        }
        losses = self._joint_losses(batch)
        total = settings.smoothness * self.network.head.roughness() * settings.joint
        for name, loss in losses.items():
            mean = self.running[LOSSES.index(name)]
            mean.lerp_(loss.detach(), 1 - MOMENTUM if mean > 0 else 1.0)
            total = total + weights[name] * loss / mean.clamp_min(1e-6)
        return total, {name: loss.item() for name, loss in losses.items()}

    def _joint_losses(self, batch: Batch) -> dict[str, Tensor]:
        settings, grounding = self.settings, self.network.grounding
        found = self.network.detect(batch.inputs)
        losses = {"concept": self._concept_loss(found, batch)}
        if settings.joint:
            logits = self.network.head(edited(found.activations, batch.truth, settings))
            if self.residual is not None:
                logits = logits + self.residual(self.network.standardise(batch.inputs.summary))
            losses["class"] = cross_entropy(logits, batch.labels, label_smoothing=LABEL_SMOOTHING)
        if settings.leakage_weight:
            chosen = torch.randperm(batch.shares.shape[1])[:LEAKAGE_CONCEPTS]
            labelled = torch.lerp(batch.truth, batch.shares, settings.soft_labels)
            losses["leakage"] = leakage_loss(
                found.activations[:, chosen], labelled[:, chosen], batch.labels
            )
        if grounding is None or found.x is None or batch.support is None:
            return losses
        if settings.grounding_weight:
            losses |= self._location_losses(found, batch.support, batch.truth)
        if settings.transport_weight or settings.flow_weight:
            with_flow = settings.scoring == "flow"
            losses |= self._plan_losses(grounding, found.x, batch, PLANS_A_STEP, with_flow)
        return losses

    def _concept_loss(self, found: Detection, batch: Batch) -> Tensor:
        targets = torch.lerp(batch.truth, batch.shares, self.settings.soft_labels)
        weights = torch.ones_like(targets)
        if batch.support is not None and batch.covered is not None:
            targets = targets.masked_fill(batch.covered, 0)
            annotated = batch.support.amax((1, 2))[:, None] > 0
            out_of_sight = annotated & (batch.support.amax(1) == 0) & ~batch.covered
            weights[out_of_sight & (batch.truth > 0)] = self.settings.hidden_weight
            weights[batch.covered & (batch.truth > 0)] = COVERED_WEIGHT
        loss = binary_cross_entropy_with_logits(found.logits, targets, weights)
        if not self.settings.grading_weight or batch.covered is None:
            return loss
        graded = batch.shares.logit(eps=SUREST) + MARGIN * (2 * batch.truth - 1)
        errors = (found.logits - graded).square().masked_fill(batch.covered, 0)
        return loss + self.settings.grading_weight * errors.mean()

    def _location_losses(
        self, found: Detection, support: Tensor, truth: Tensor
    ) -> dict[str, Tensor]:
        """A true concept should peak on its part, and stay quiet everywhere else."""
        logits = self.network.readout.region_logits(found.scores)
        counted = truth * (support.amax(1) > 0)
        on_part = (logits.log_softmax(1) + support.clamp_min(1e-12).log()).logsumexp(1)
        elsewhere = (softplus(logits) * (1 - support)).sum(1)
        count = counted.sum().clamp_min(1)
        return {
            "grounding": -(on_part * counted).sum() / count,
            "stray": (elsewhere * counted).sum() / count,
        }

    def _plan_losses(
        self,
        grounding: Grounding,
        x: Tensor,
        batch: Batch,
        count: int,
        with_flow: bool,
        early: bool = False,
    ) -> dict[str, Tensor]:
        """Inverse OT and flow matching, on up to `count` of the images that have locations.

        Others have no plan to match: a guessed one collapses the adapter.
        """
        assert batch.inputs.background is not None and batch.support is not None
        rows = (batch.support.amax((1, 2)) > 0).nonzero()[:count, 0]
        if not len(rows):
            return {}
        x, c = x[rows], grounding.concepts
        cost = grounding.cost(x, c)
        log_plan = grounding.transport(cost, batch.inputs.background[rows]).log_plan
        annotated = annotated_plan(batch.support[rows], batch.truth[rows])
        if self.settings.inverse_ot_loss == "printed":
            mismatch = printed_divergence(annotated, log_plan.detach() if early else log_plan, cost)
            losses = {"transport": mismatch + COST_SPARSITY * grounding.cost.theta.abs().sum()}
        else:
            losses = {"transport": plan_divergence(annotated, log_plan)}
        if with_flow:
            condition = self.network.condition(batch.inputs.summary[rows])
            sample = sample_flow(grounding.field, x, c, condition, log_plan, PAIRS_A_PLAN)
            losses["flow"] = sample.squared_error.mean()
        return losses
