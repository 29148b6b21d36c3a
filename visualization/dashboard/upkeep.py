"""What the server does between requests: getting ready, and deleting what has expired."""

import contextlib
import shutil
import threading
import time
from pathlib import Path

from otfcbm.base.errors import InputError
from visualization.dashboard.visit import Visit
from visualization.dashboard.visits import Visits
from visualization.dashboard.work import Pending

SWEEP_SECONDS = 30
UPLOAD_SECONDS = 300


class Upkeep:
    def __init__(self, visits: Visits, uploads: Path | None) -> None:
        self._thread = threading.Thread(
            target=_warm_up_and_tidy, args=(visits, uploads), daemon=True
        )

    async def start(self) -> None:
        """Gradio calls this when the app that holds the dashboard starts, or starts again."""
        if self._thread.ident is None:
            self._thread.start()


def sweep_uploads(uploads: Path, older_than: float = UPLOAD_SECONDS) -> None:
    """Delete the HTTP endpoint's uploads. The page's own are never kept on disk."""
    for folder in list(uploads.glob("*")):
        with contextlib.suppress(OSError):
            newest = max(path.stat().st_mtime for path in (folder, *folder.glob("*")))
            if time.time() - newest >= older_than:
                shutil.rmtree(folder)


def _warm_up_and_tidy(visits: Visits, uploads: Path | None) -> None:
    """Explain the opening example and load SAM before anyone asks, then tidy up now and then."""
    resources = visits.resources
    try:
        _ = Visit(resources).original
    except Pending as pending:
        if pending.future is not None:
            pending.future.add_done_callback(lambda _: resources.preload_sam())
    except InputError:
        pass  # A model that reads text has no opening example.
    while not resources.closing.wait(SWEEP_SECONDS):
        visits.expire()
        if uploads is not None:
            sweep_uploads(uploads)
