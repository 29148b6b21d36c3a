"""The visits. Their number and their age are bounded, and so is the memory that they hold."""

import threading

from visualization.dashboard.notices import Notice
from visualization.dashboard.resources import Resources
from visualization.dashboard.visit import Visit

MAX_VISITS = 24
IDLE_SECONDS = 3600
REMEMBERED_REASONS = 10_000
LOST = "so its photos, edits and trained models were deleted from the server."
EXPIRED = f"This page was closed or out of reach for an hour, {LOST}"
DISPLACED = f"The server filled up while this page was closed or unused, {LOST}"
RESTARTED = "The server was restarted, so this page's photos, edits and trained models are gone."


class ServerFullError(Exception):
    """Every place is held by an open page with work in it."""


class Visits:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._held: dict[str, Visit] = {}
        self._why_dropped: dict[str, str] = {}
        self._lock = threading.Lock()

    def get(self, key: str, had_work: bool = False) -> Visit:
        """The visit with this key, or a new one that is told why any work it had is gone."""
        with self._lock:
            if key not in self._held:
                if len(self._held) >= MAX_VISITS:
                    self._drop(self._least_missed(), DISPLACED)
                reason = self._why_dropped.pop(key, RESTARTED)
                self._held[key] = Visit(self.resources, Notice(reason) if had_work else None)
            return self._held[key]

    def expire(self, idle_seconds: float = IDLE_SECONDS) -> None:
        """Drop the visits whose pages have not been heard from for so long."""
        with self._lock:
            for key, visit in list(self._held.items()):
                if visit.training.is_running and idle_seconds:
                    continue
                if min(visit.presence.seconds_unseen, visit.training.seconds_idle) >= idle_seconds:
                    self._drop(key, EXPIRED)

    def _least_missed(self) -> str:
        costs = {
            key: (
                visit.presence.is_open,
                bool(visit.training.job),
                visit.has_own_work,
                -visit.presence.seconds_unseen,
            )
            for key, visit in self._held.items()
            if not _is_in_use(visit)
        }
        if not costs:
            raise ServerFullError
        return min(costs, key=costs.__getitem__)

    def _drop(self, key: str, reason: str) -> None:
        self._held.pop(key).close()
        self._why_dropped[key] = reason
        if len(self._why_dropped) > REMEMBERED_REASONS:
            del self._why_dropped[next(iter(self._why_dropped))]


def _is_in_use(visit: Visit) -> bool:
    is_active = visit.presence.seconds_unused < IDLE_SECONDS or visit.training.is_running
    return visit.presence.is_open and visit.has_own_work and is_active
