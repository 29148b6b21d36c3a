"""A training run, in a process of its own so that it can be cancelled at once."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
import weakref
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.base.paths import cache_folder
from otfcbm.data.archives import unpack_images
from otfcbm.encoders import exports
from otfcbm.model.model import Model
from otfcbm.model.storage import load_model
from visualization.dashboard import training_worker
from visualization.dashboard.model_files import renamed
from visualization.dashboard.presence import Presence
from visualization.dashboard.training_worker import FAILURE, PROGRESS, UNDERSTOOD

WORKER = (sys.executable, "-m", training_worker.__name__)
BUSY = "Another page is training a model. Try again when it has finished, or has been closed."
GAVE_WAY = "Training was cancelled: this page was closed, and another one wanted to train."


class TrainingJob:
    def __init__(
        self, scratch: Path, name: str, archive: bytes, concepts: str, owner: Presence
    ) -> None:
        self.name, self.owner, self.status = name, owner, "Starting"
        self.understood: tuple[str, ...] = ()  # what was read from the zip, a line each
        self.ended: float | None = None
        self.model: Model | None = None
        self._failure = "Training failed. The server's terminal has the details."
        self._folder = Path(tempfile.mkdtemp(dir=scratch))
        self._inputs, self._out = self._folder / "inputs", self._folder / "model"
        try:
            self._process = self._start(archive, concepts)
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def cancel(self, reason: str) -> None:
        if self.ended is None:
            self._failure = reason
            self._process.kill()
            self._watcher.join()

    def _start(self, archive: bytes, concepts: str) -> subprocess.Popen[str]:
        data = unpack_images(archive, self._inputs / "photos")
        listing = self._inputs / "concepts.txt"
        listing.write_text(concepts.strip(), encoding="utf-8")
        # The visitor's features are deleted with their photos; only exported encoders are shared.
        cache = self._inputs / "cache"
        cache.mkdir()
        try:
            (cache / exports.FOLDER).symlink_to(
                cache_folder(exports.FOLDER), target_is_directory=True
            )
        except OSError:  # Windows lets only some users make links.
            shutil.copytree(cache_folder(exports.FOLDER), cache / exports.FOLDER)
        return subprocess.Popen(
            [*WORKER, data, listing, self._out],
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"OTFCBM_CACHE": str(cache), "PYTHONIOENCODING": "utf-8"},
        )

    def _watch(self) -> None:
        try:
            with self._process as process:
                for printed in process.stdout or ():
                    line = printed.replace(f"{self._inputs}{os.sep}", "")
                    if line.startswith(UNDERSTOOD):
                        self.understood += (line.removeprefix(UNDERSTOOD).rstrip(),)
                    elif line.startswith(PROGRESS):
                        self.status = line.removeprefix(PROGRESS).strip()
                    elif line.startswith(FAILURE):
                        self._failure = line.removeprefix(FAILURE).strip()
            if self._process.returncode == 0:
                self.model = renamed(load_model(self._out), self.name)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
            self.status = "Finished." if self.model else self._failure
            self.ended = time.monotonic()


class TrainingSlot:
    """The server trains one model at a time. A run whose page was closed gives way to the next."""

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._lock = scratch, threading.Lock()
        self._latest: weakref.ref[TrainingJob] | None = None  # Its model goes with its visit.

    def start(self, name: str, archive: bytes, concepts: str, owner: Presence) -> TrainingJob:
        with self._lock:
            earlier = self._latest() if self._latest else None
            if earlier is not None and earlier.ended is None:
                if earlier.owner.is_open:
                    raise InputError(BUSY)
                earlier.cancel(GAVE_WAY)
            job = TrainingJob(self._scratch, name, archive, concepts, owner)
            self._latest = weakref.ref(job)
            return job
