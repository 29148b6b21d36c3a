"""The open visits. Their number and their age are bounded, and so is the memory that they hold."""

import threading
import time
from collections import OrderedDict

from visualization.dashboard.house import House
from visualization.dashboard.visit import Visit

MAX_VISITS = 24
IDLE_SECONDS = 3600
EXPIRED = "This page was idle, so its photo and edits were deleted from the server. Start again."


class Visits:
    def __init__(self, house: House) -> None:
        self.house = house
        self._open: OrderedDict[str, Visit] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: str, returning: bool = True) -> Visit:
        """The visit with this key, or a new one. `returning` pages are told if theirs expired."""
        with self._lock:
            if key not in self._open:
                self._open[key] = Visit(self.house)
                self._open[key].notice = EXPIRED if returning else ""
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
                if time.monotonic() - visit.last_seen >= idle_seconds:
                    self._open.pop(key).close()
