"""An explanation as it stands. The page, the figure and every export are written from this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from otfcbm.analysis.fixes import ignored_concepts
from otfcbm.data.boxes import WHOLE, Box
from otfcbm.data.names import Key
from otfcbm.encoders.cutout import Click
from otfcbm.model.explanation import NO_CLASS, Explanation

NO_PROBABILITY = "–"
NAMED_ONLY = "named concepts only"
FOUND_MARK = "◇"
FOUND_MEANS = (
    f"{FOUND_MARK} marks a found concept: the model found it itself, and its name claims only a "
    f"likeness."
)


def percent(share: float) -> str:
    """Never 100% or 0%: no prediction is certain."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def has_odds(e: Explanation) -> bool:
    """Probabilities mean nothing for an unfamiliar input, or for one that shows no concept."""
    return e.names_a_class and not e.unfamiliar


def chance(e: Explanation, label: int) -> str:
    return percent(e.probabilities[label]) if has_odds(e) else NO_PROBABILITY


def verdict(e: Explanation) -> str:
    if not e.names_a_class:
        return NO_CLASS.capitalize()
    return "Unfamiliar" if e.unfamiliar else f"{e.prediction}, {chance(e, e.ranking[0])}"


def marked(e: Explanation, concept: int, text: str = "") -> str:
    """A concept's name, or other words for it, with the mark that found concepts carry."""
    text = text or e.model.concepts[concept]
    return text if e.model.named[concept] else f"{FOUND_MARK} {text}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def compared_pair(e: Explanation, first: int | None, second: int | None) -> tuple[int, int]:
    """Two different classes: those given, and the leading ones in place of any that are not."""
    ranking = e.ranking.tolist()
    first = ranking[0] if first is None else first
    return first, next(c for c in (second, *ranking) if c is not None and c != first)


@dataclass(frozen=True, eq=False)
class Description:
    shown: Explanation
    own: Explanation  # the same pixels, with no concept edited, removed or switched off
    pair: tuple[int, int]  # why the first class, and not the second
    removed: frozenset[int] = frozenset()
    background: str | None = None  # what replaced it: "noise", "blur", "picture" or "#rrggbb"
    clicks: tuple[Click, ...] = ()  # corrections to the subject's mask
    drawn_box: Box | None = None
    subject: np.ndarray | None = None  # SAM's mask, at whose edge heatmaps stop

    @property
    def has_found(self) -> bool:
        return not self.shown.model.named.all()

    @property
    def named_only(self) -> bool:
        return self.has_found and not self.shown.uses_found

    @property
    def is_edited(self) -> bool:
        return bool(self.shown.edits or self.removed or self.named_only)

    @property
    def changes(self) -> list[str]:
        """Everything that makes this other than the model's answer to the input as it came."""
        counts = {"edited": len(self.shown.edits), "removed": len(self.removed)}
        changes = [f"{counted(n, 'concept')} {done}" for done, n in counts.items() if n]
        changes += [NAMED_ONLY] * self.named_only
        if self.background:
            filler = {"picture": "a picture", "blur": "a blur"}.get(self.background)
            changes.append(f"background replaced with {filler or self.background}")
        return changes + ["box given"] * (self.drawn_box is not None)

    @property
    def lead(self) -> dict[str, float]:
        """The parts of the first class's lead over the second, in logits."""
        return dict(zip(("named", "found", "bias"), self.shown.lead(*self.pair), strict=True))

    @property
    def carried(self) -> str:
        """Which kind of concept carries the decision. Parts that pull apart have no shares."""
        named, found, _ = (round(part, 2) for part in self.lead.values())
        if self.named_only:
            return "Found concepts are switched off."
        if named > 0 and found > 0:
            share = round(100 * named / (named + found))
            return f"Named concepts carry {share}% of what concepts add, found ones {100 - share}%."
        first, second = (self.shown.model.classes[c] for c in self.pair)
        sides = [first if part > 0 else second if part else "neither" for part in (named, found)]
        return f"Named concepts favour {sides[0]}; found ones favour {sides[1]}."

    @property
    def lead_in_words(self) -> str:
        named, found, bias = self.lead.values()
        return f"In logits: named {named:+.2f}, found {found:+.2f}, an average example {bias:+.2f}."

    @cached_property
    def ignored(self) -> frozenset[int]:
        return ignored_concepts(self.shown)

    def status(self, concept: int) -> str:
        """Why a concept's detected value is not what counts, or "" if it is."""
        if concept in self.removed:
            return "removed"
        if self.named_only and not self.shown.model.named[concept]:
            return "off"
        if concept in self.ignored:
            return "fixed"
        return "edited" if concept in self.shown.edits else ""

    def reading(self, concept: int) -> str:
        """A concept's name and the value that its slider shows."""
        e, status = self.shown, self.status(concept)
        if status == "edited":
            status = f"edited from {e.detected[concept]:.2f}"
        value = f"{marked(e, concept)} {e.activations[concept]:.2f}"
        return f"{value} ({status})" if status else value

    def reasons(self, count: int, including: Sequence[int] = ()) -> list[int]:
        """The concepts that do most to part the pair, for or against, the largest first.

        With no class to explain, they are the named concepts that come nearest to being present.
        """
        e, named = self.shown, self.shown.model.named
        weights = np.abs(e.margin(*self.pair)[0]) if e.names_a_class else e.activations + named
        order = np.argsort(-weights, kind="stable").tolist()
        counting = [j for j in order if named[j] or e.uses_found]
        chosen = list(dict.fromkeys([*including, *counting]))[: max(count, len(including))]
        return [j for j in order if j in chosen]


def describe(e: Explanation | Description, rival: Key | None = None) -> Description:
    """What an explanation itself knows of how it came about. A description is left as it is."""
    if isinstance(e, Description):
        return e
    second = None if rival is None else e.model.class_index(rival)
    is_given = e.layout is not None and e.layout.subject is None and e.box != WHOLE
    own, pair = replace(e.reset(), uses_found=True), compared_pair(e, None, second)
    return Description(e, own, pair, drawn_box=e.box if is_given else None)
