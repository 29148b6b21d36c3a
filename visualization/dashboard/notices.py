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
    lasts: bool = False  # News that came by itself, which the next edit must not sweep away.


UNDO = Offer("Undo", "undo")
