"""The open visits. Their number and their age are bounded, and so is the memory that they hold."""

import threading
import time
from collections import OrderedDict

from visualization.dashboard.resources import Resources
from visualization.dashboard.visit import Visit

MAX_VISITS = 24
IDLE_SECONDS = 3600


class Visits:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources
        self._open: OrderedDict[str, Visit] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str, returning: bool = True) -> Visit:
        """The visit with this key, or a new one. A `returning` page has had one before."""
        with self._lock:
            if key not in self._open:
                self._open[key] = Visit(self.resources)
                self._open[key].replaces_expired = returning
            self._open.move_to_end(key)
            visit = self._open[key]
            visit.last_seen = time.monotonic()
            if len(self._open) > MAX_VISITS:
                # A visit that holds nothing of its user's own is the cheapest to lose.
                earlier = list(self._open)[:-1]
                self._open.pop(min(earlier, key=lambda k: self._open[k].has_own_work)).close()
        return visit

    def expire(self, idle_seconds: float = IDLE_SECONDS) -> None:
        with self._lock:
            for key, visit in list(self._open.items()):
                if visit.training is not None and visit.training.running and idle_seconds:
                    visit.last_seen = time.monotonic()
                elif time.monotonic() - visit.last_seen >= idle_seconds:
                    self._open.pop(key).close()
