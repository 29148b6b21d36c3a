"""What a visitor has made. It is immutable, so Undo only has to keep the earlier ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

from otfcbm.analysis.description import Description
from otfcbm.data.backgrounds import Fill
from otfcbm.data.boxes import Box
from otfcbm.encoders.cutout import Click
from otfcbm.model.model import Model
from visualization.dashboard.sources import Source

Edits = tuple[tuple[int, float], ...]


class Pin(NamedTuple):
    name: str
    description: Description


class SetAside(NamedTuple):
    """The edits and removals of a model that is not the chosen one."""

    model: Model
    edits: Edits = ()
    removed: frozenset[int] = frozenset()


@dataclass(frozen=True)
class State:
    model: Model
    source: Source
    text: str = ""
    box: Box | None = None
    clicks: tuple[Click, ...] = ()
    replaced: bool = False
    fill: Fill = "noise"
    colour: str = "#7fae6b"
    picture: Source | None = None
    edits: Edits = ()
    removed: frozenset[int] = frozenset()
    named_only: bool = False
    set_aside: tuple[SetAside, ...] = ()
    pinned: tuple[Pin, ...] = ()

    def with_input(self, source: Source, text: str, box: Box | None = None) -> Self:
        """Without what was said of the last input. Removals are about the model, and stay."""
        set_aside = tuple(one._replace(edits=()) for one in self.set_aside)
        cleared = replace(self, clicks=(), replaced=False, edits=(), set_aside=set_aside)
        return replace(cleared, source=source, text=text, box=box)

    def with_model(self, model: Model) -> Self:
        """The same input, with the edits that this model had when it was last chosen."""
        kept = {one.model: one for one in self.set_aside}
        kept[self.model] = SetAside(self.model, self.edits, self.removed)
        _, edits, removed = kept.pop(model, SetAside(model))
        others = tuple(kept.values())
        return replace(self, model=model, edits=edits, removed=removed, set_aside=others)

    @property
    def drops_found(self) -> bool:
        """The switch is kept through a model without found concepts, where it means nothing."""
        return self.named_only and not self.model.named.all()

    @property
    def view_of_photo(self) -> tuple[object, ...]:
        """Everything that decides which pixels of a photo the model sees."""
        return self.box, self.replaced and (self.clicks, self.fill, self.colour, self.picture)

    @property
    def photo_ids(self) -> set[int]:
        """An id for each photo that this state keeps in memory."""
        photos = [one.photo for one in (self.source, self.picture) if one is not None]
        photos += [pin.description.shown.image for pin in self.pinned]
        return {id(photo) for photo in photos if photo is not None}
