"""Whether a visit's page is still open. An open page calls the server every two seconds."""

import time

SILENT_SECONDS = 20
HIDDEN_SILENT_SECONDS = 150  # A browser lets a tab in the background call only once a minute.


class Presence:
    def __init__(self) -> None:
        self._seen = self._used = time.monotonic()
        self._is_hidden = False

    def mark_seen(self, is_hidden: bool = False) -> None:
        self._seen, self._is_hidden = time.monotonic(), is_hidden

    def mark_used(self) -> None:
        self._used = time.monotonic()

    @property
    def seconds_unseen(self) -> float:
        return time.monotonic() - self._seen

    @property
    def seconds_unused(self) -> float:
        return time.monotonic() - self._used

    @property
    def is_open(self) -> bool:
        return self.seconds_unseen < (HIDDEN_SILENT_SECONDS if self._is_hidden else SILENT_SECONDS)
