"""How long jobs report their progress without knowing who is watching."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, steps: Sequence[T], description: str, /) -> Iterable[T]: ...


def untracked(steps: Sequence[T], description: str, /) -> Iterable[T]:
    return steps


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
