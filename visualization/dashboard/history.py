"""Undo and Redo."""

from typing import NamedTuple

from visualization.dashboard.state import State

MAX_STEPS = 100
MAX_PHOTOS = 8


class Step(NamedTuple):
    label: str  # completes "Undo ..."
    state: State


class History:
    def __init__(self, state: State) -> None:
        self.state = state
        self.past: list[Step] = []
        self.undone: list[Step] = []

    def record(self, label: str, state: State, merge: bool = False) -> None:
        """With `merge`, a run of changes under one label, as in a drag, is a single step."""
        if not (merge and self.past and self.past[-1].label == label and not self.undone):
            self.past.append(Step(label, self.state))
        elif state == self.past[-1].state:  # The run ended where it began.
            self.past.pop()
        self.state, self.undone = state, []
        while len(self.past) > MAX_STEPS or (len(self.past) > 1 and self._photos() > MAX_PHOTOS):
            del self.past[0]

    def undo(self) -> None:
        self._move(self.past, self.undone)

    def redo(self) -> None:
        self._move(self.undone, self.past)

    def _move(self, origin: list[Step], destination: list[Step]) -> None:
        if origin:
            label, state = origin.pop()
            destination.append(Step(label, self.state))
            self.state = state

    def _photos(self) -> int:
        return len(self.state.photo_ids.union(*(step.state.photo_ids for step in self.past)))
