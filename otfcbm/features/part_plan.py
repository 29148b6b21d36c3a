"""Which parts a model will learn to find, and which concepts lie on each."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from otfcbm.base.settings import Settings
from otfcbm.data.records import Concepts, Dataset
from otfcbm.features.colour_words import ColourPhrase, colour_phrase
from otfcbm.method.wiring import ANYWHERE, GIVEN_PARTS, SUBJECT, Wiring

MAX_PARTS = 40  # Each one adds a token's worth to every row of features.


@dataclass(frozen=True)
class PartPlan:
    wiring: Wiring
    keypoints: np.ndarray | None = None  # [learnt parts, P] bool; None if a model locates them

    @property
    def learnt(self) -> tuple[str, ...]:
        return self.wiring.part_names[len(GIVEN_PARTS) :]


def plan_parts(dataset: Dataset, settings: Settings, can_locate: bool) -> PartPlan:
    """Annotated parts are all learnt. Otherwise, only the things that colour words describe."""
    concepts = dataset.concepts
    assert concepts is not None
    if not settings.reads_parts:
        return PartPlan(Wiring.plain(len(concepts)))
    phrases = _colour_phrases(concepts)
    if dataset.has_locations:
        places = [tuple(row) if any(row) else None for row in concepts.parts.tolist()]
    else:
        places = [
            (phrase.thing,) if phrase and phrase.thing and can_locate else None
            for phrase in phrases
        ]
    weights = Counter(place for place in places if place)
    weights.update({p: len(concepts) for p, one in zip(places, phrases, strict=True) if p and one})
    learnt = [place for place, _ in weights.most_common(MAX_PARTS)]
    parts, colours = [], []
    for place, phrase in zip(places, phrases, strict=True):
        part = len(GIVEN_PARTS) + learnt.index(place) if place in learnt else ANYWHERE
        is_colour = phrase is not None and (part != ANYWHERE or not phrase.thing)
        # Among annotated parts, a concept with none is about the whole, as a size is.
        is_whole = place is None and (is_colour or dataset.has_locations)
        parts.append(SUBJECT if is_whole else part)
        colours.append(phrase.colour if phrase and is_colour else "")
    names = [
        _common_word([name for name, p in zip(concepts.names, places, strict=True) if p == place])
        if dataset.has_locations
        else str(place[0])
        for place in learnt
    ]
    wiring = Wiring(part_names=(*GIVEN_PARTS, *names), parts=tuple(parts), colours=tuple(colours))
    return PartPlan(wiring, np.array(learnt) if dataset.has_locations else None)


def _colour_phrases(concepts: Concepts) -> list[ColourPhrase | None]:
    """An expert's alternatives, such as the tints of a stain, are not everyday colour names."""
    exclusive = concepts.exclusive or (False,) * len(concepts)
    pairs = zip(concepts.names, exclusive, strict=True)
    return [None if alternative else colour_phrase(name) for name, alternative in pairs]


def _common_word(names: list[str]) -> str:
    """Ties go to the last word, which in English names the thing."""
    return Counter(word for name in names for word in name.split()[::-1]).most_common(1)[0][0]
