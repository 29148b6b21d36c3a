"""Which evidence each concept reads. It needs no PyTorch, since a model's config holds it."""

from typing import Self

from pydantic import BaseModel, ConfigDict, model_validator

# Every photo has these two parts, which need no training: all of its subject, and whatever draws
# the encoder's attention.
GIVEN_PARTS = ("subject", "focus")
SUBJECT, FOCUS = range(len(GIVEN_PARTS))
ANYWHERE = -1
DETAIL = -2  # In place of a part, a found concept may take whichever region is most like its class.


class Wiring(BaseModel):
    """Named concepts come first, then found ones. With no parts, all are read from regions."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    part_names: tuple[str, ...] = ()
    parts: tuple[int, ...]  # each named concept's, or ANYWHERE
    colours: tuple[str, ...]  # the colour that each named concept reads from pixels, or ""
    found_parts: tuple[int, ...] = ()  # each gives one found concept for every class

    @classmethod
    def plain(cls, concepts: int) -> Self:
        return cls(parts=(ANYWHERE,) * concepts, colours=("",) * concepts)

    @property
    def named_count(self) -> int:
        return len(self.parts)

    @property
    def colour_concepts(self) -> list[int]:
        return [concept for concept, colour in enumerate(self.colours) if colour]

    @property
    def look_concepts(self) -> list[int]:
        """Those that are read from their part's tokens."""
        pairs = enumerate(zip(self.parts, self.colours, strict=True))
        return [concept for concept, (part, colour) in pairs if part != ANYWHERE and not colour]

    def concept_count(self, classes: int) -> int:
        return self.named_count + classes * len(self.found_parts)

    @model_validator(mode="after")
    def _parts_exist(self) -> Self:
        known = range(len(self.part_names))
        needed = [
            part
            for part, colour in zip(self.parts, self.colours, strict=True)
            if colour or part != ANYWHERE
        ]
        needed += [part for part in self.found_parts if part != DETAIL]
        if not all(part in known for part in needed):
            raise ValueError("a concept lies on a part that the model lacks")
        return self
