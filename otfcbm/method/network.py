"""Everything that is trained, from a photo's features to class logits."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from otfcbm.base.settings import Architecture
from otfcbm.method.colour_names import NAMES
from otfcbm.method.colour_reader import ColourReader, doubt_gap
from otfcbm.method.grounding import Grounding, Standardise
from otfcbm.method.kan import KanHead
from otfcbm.method.likeness import Likeness
from otfcbm.method.part_adapter import PartAdapter
from otfcbm.method.part_readings import PartReadings
from otfcbm.method.parts import PartFinder
from otfcbm.method.readout import Readout
from otfcbm.method.whereabouts import (
    FOUND_IN_SIGHT,
    NAMED_IN_SIGHT,
    colour_claims,
    elsewhere_gap,
    hidden_gap,
    likeness_claims,
)
from otfcbm.method.wiring import ANYWHERE, DETAIL, GIVEN_PARTS, SUBJECT, Wiring


@dataclass(frozen=True)
class Inputs:
    summary: Tensor  # [B, G]: the CLS token, the text's embedding, or both
    regions: Tensor | None = None  # [B, K, R]
    background: Tensor | None = None  # [B, K] bool
    parts: PartReadings | None = None


@dataclass(frozen=True)
class Detection:
    x: Tensor | None  # [B, K, D], the regions in the concept names' space
    scores: Tensor  # [B, K, M], the alignment; K is 1 for a model without regions
    logits: Tensor  # [B, M]
    activations: Tensor  # [B, M]


class Network(nn.Module):
    """Concept detectors, with or without regions, and the KAN head that reads them."""

    def __init__(
        self,
        design: Architecture,
        summary_width: int,
        text_width: int,
        wiring: Wiring,
        classes: int,
        token_width: int = 0,
    ) -> None:
        """A `token_width` of 0 means that tokens are as wide as the summary."""
        super().__init__()
        token_width = token_width or summary_width
        self.wiring, named, m = wiring, wiring.named_count, wiring.concept_count(classes)
        parts, found = len(wiring.part_names), len(wiring.found_parts)
        self.standardise = Standardise(summary_width)
        self.thin = nn.Dropout(design.dropout)
        self.detector: Grounding | nn.Linear = (
            Grounding(design, token_width, summary_width, text_width, named)
            if design.has_regions
            else nn.Linear(summary_width, named)
        )
        learnt = parts - len(GIVEN_PARTS)
        self.part_finder = PartFinder(token_width, learnt) if learnt > 0 else None
        self.colour_reader = ColourReader(token_width, parts) if wiring.colour_concepts else None
        self.part_adapter: PartAdapter | None = None
        if wiring.look_concepts and self.grounding is not None:
            self.part_adapter = PartAdapter(parts, token_width, self.grounding.concepts.shape[1])
        self.likeness = Likeness(token_width, found, classes) if found else None
        self.readout = Readout(m, design.top_regions, design.dead_zone, design.layer_norm)
        self.head = KanHead(m, classes, design.knots)

    @property
    def grounding(self) -> Grounding | None:
        return self.detector if isinstance(self.detector, Grounding) else None

    def condition(self, summary: Tensor) -> Tensor:
        return self.thin(self.standardise(summary)) / math.sqrt(summary.shape[-1])

    def detect(self, inputs: Inputs) -> Detection:
        if isinstance(self.detector, Grounding):
            assert inputs.regions is not None and inputs.background is not None
            x = self.detector.embed(inputs.regions)
            looks = self.detector.score(x, inputs.background, self.condition(inputs.summary))
        else:
            x, looks = None, self.detector(self.thin(self.standardise(inputs.summary)))[:, None]
        scores = looks
        if self.wiring.part_names:
            assert inputs.parts is not None and inputs.regions is not None
            what, gaps = self._named(looks, inputs.parts)
            if self.likeness is not None:
                alike, found_gaps = self._found(self.likeness, inputs.regions, inputs.parts)
                what, gaps = torch.cat([what, alike], 2), torch.cat([gaps, found_gaps], 2)
            scores = what - gaps / self.readout.log_scale.exp()
        logits = self.readout(scores)
        return Detection(x, scores, logits, self.readout.squash(logits))

    def _named(self, looks: Tensor, readings: PartReadings) -> tuple[Tensor, Tensor]:
        """What each named concept sees, and how many logits each region falls short by."""
        parts = torch.tensor(self.wiring.parts)
        claims, what, doubts = (
            readings.spans[:, parts],
            looks.clone(),
            torch.zeros_like(looks[:, 0]),
        )
        if self.part_adapter is not None and self.grounding is not None:
            chosen = self.wiring.look_concepts
            seen = self.part_adapter.scores(self.grounding, readings.tokens, parts[chosen], chosen)
            what[:, :, chosen] = seen[:, None]
        if self.colour_reader is not None:
            chosen = self.wiring.colour_concepts
            on, names = parts[chosen], [NAMES.index(self.wiring.colours[j]) for j in chosen]
            read = self.colour_reader(readings.shades, readings.tokens)
            what[:, :, chosen] = read.scores[:, None, on, names]
            supplies = readings.supplies.mT[:, on, names]
            claims[:, chosen] = colour_claims(claims[:, chosen], supplies)
            seen = self.readout.region_logits(what[:, 0], slice(len(parts)))[:, chosen]
            doubts[:, chosen] = doubt_gap(read.doubt[:, on, names], seen)
        placed = parts != ANYWHERE
        logits = self.readout.region_logits(what[:, 0], slice(len(parts))) - doubts
        hidden = hidden_gap(logits, readings.visible[:, parts], NAMED_IN_SIGHT)
        return what, placed * (elsewhere_gap(claims) + (doubts + hidden)[:, None])

    def _found(
        self, likeness: Likeness, regions: Tensor, readings: PartReadings
    ) -> tuple[Tensor, Tensor]:
        parts, claims, visible = self.wiring.found_parts, [], []
        for which, part in enumerate(parts):
            alike = likeness(regions[..., : readings.tokens.shape[2]], which).mT
            spans = torch.ones_like(alike) if part == DETAIL else readings.spans[:, part, None]
            claims.append(likeness_claims(spans, alike))
            shown = readings.visible[:, SUBJECT if part == DETAIL else part, None]
            visible.append(shown.expand(alike.shape[:2]))
        leads = likeness.leads(likeness.of_parts(parts, readings.tokens, regions)).flatten(1)
        logits = self.readout.region_logits(leads, slice(self.wiring.named_count, None))
        hidden = hidden_gap(logits, torch.cat(visible, 1), FOUND_IN_SIGHT)
        gaps = elsewhere_gap(torch.cat(claims, 1)) + hidden[:, None]
        return leads[:, None].expand_as(gaps), gaps
