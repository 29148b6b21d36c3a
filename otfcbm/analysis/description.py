"""An explanation as it stands. The page, the figure and every export are written from this."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from otfcbm.analysis.fixes import ignored_concepts
from otfcbm.data.boxes import WHOLE, Box
from otfcbm.data.names import Key
from otfcbm.encoders.cutout import Click
from otfcbm.model.explanation import Explanation

NO_PROBABILITY = "–"


def percent(share: float) -> str:
    """Never 100% or 0%: no prediction is certain."""
    return ">99%" if share >= 0.995 else "<1%" if share < 0.005 else f"{share:.0%}"


def chance(e: Explanation, label: int) -> str:
    """A class's probability in words. It means nothing for an unfamiliar input."""
    return NO_PROBABILITY if e.unfamiliar else percent(e.probabilities[label])


def verdict(e: Explanation) -> str:
    return "Unfamiliar" if e.unfamiliar else f"{e.prediction}, {chance(e, e.ranking[0])}"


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
    own: Explanation  # the same pixels, with no concept edited or removed
    pair: tuple[int, int]  # why the first class, and not the second
    removed: frozenset[int] = frozenset()
    background: str | None = None  # what replaced it: "noise", "blur", "picture" or "#rrggbb"
    clicks: tuple[Click, ...] = ()  # corrections to the subject's mask
    drawn_box: Box | None = None

    @property
    def is_edited(self) -> bool:
        return bool(self.shown.edits or self.removed)

    @property
    def changes(self) -> list[str]:
        """Everything that makes this other than the model's answer to the input as it came."""
        counts = {"edited": len(self.shown.edits), "removed": len(self.removed)}
        changes = [f"{counted(n, 'concept')} {done}" for done, n in counts.items() if n]
        if self.background:
            filler = {"picture": "a picture", "blur": "a blur"}.get(self.background)
            changes.append(f"background replaced with {filler or self.background}")
        return changes + ["box given"] * (self.drawn_box is not None)

    @cached_property
    def ignored(self) -> frozenset[int]:
        return ignored_concepts(self.shown)

    def status(self, concept: int) -> str:
        """Why a concept's detected value is not what counts, or "" if it is."""
        if concept in self.removed:
            return "removed"
        if concept in self.ignored:
            return "fixed"
        return "edited" if concept in self.shown.edits else ""

    def reading(self, concept: int) -> str:
        """A concept's name and the value that its slider shows."""
        e, status = self.shown, self.status(concept)
        if status == "edited":
            status = f"edited from {e.detected[concept]:.2f}"
        value = f"{e.model.concepts[concept]} {e.activations[concept]:.2f}"
        return f"{value} ({status})" if status else value

    def reasons(self, count: int, including: Sequence[int] = ()) -> list[int]:
        """The concepts that do most to part the pair, for or against, the largest first."""
        order = np.argsort(-np.abs(self.shown.margin(*self.pair)[0]), kind="stable").tolist()
        chosen = list(dict.fromkeys([*including, *order]))[: max(count, len(including))]
        return [j for j in order if j in chosen]


def describe(e: Explanation | Description, rival: Key | None = None) -> Description:
    """What an explanation itself knows of how it came about. A description is left as it is."""
    if isinstance(e, Description):
        return e
    second = None if rival is None else e.model.class_index(rival)
    is_given = e.layout is not None and e.layout.subject is None and e.box != WHOLE
    return Description(
        e, e.reset(), compared_pair(e, None, second), drawn_box=e.box if is_given else None
    )
