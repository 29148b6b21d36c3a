"""How long jobs report their progress without knowing who is watching."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol, TypeVar

T = TypeVar("T")


class Track(Protocol):
    def __call__(self, steps: Sequence[T], description: str, /) -> Iterable[T]: ...


def untracked(steps: Sequence[T], description: str, /) -> Iterable[T]:
    return steps


def reporting(show: Callable[[str], None]) -> Track:
    """Calls `show` before each step, with a line such as "Training: 40%"."""

    def track(steps: Sequence[T], description: str, /) -> Iterator[T]:
        for done, step in enumerate(steps):
            show(f"{description}: {done / len(steps):.0%}")
            yield step

    return track


def chunks(items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
