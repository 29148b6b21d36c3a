"""What the page tells its user, at the foot of the window."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Offer(NamedTuple):
    """A button beside a message."""

    label: str
    action: str
    values: tuple[Any, ...] = ()


@dataclass(frozen=True)
class Notice:
    text: str
    offer: Offer | None = None
    is_problem: bool = True


UNDO = Offer("Undo", "undo")
