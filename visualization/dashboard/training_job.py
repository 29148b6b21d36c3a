"""A visitor's training run, in a process of its own so that it can be cancelled at once."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.base.paths import cache_folder
from otfcbm.data.archives import unpack_images
from otfcbm.model.model import Model
from otfcbm.model.storage import load_model
from visualization.dashboard import training_worker
from visualization.dashboard.resources import Resources
from visualization.dashboard.training_worker import FAILURE, PROGRESS


class TrainingJob:
    def __init__(self, resources: Resources, archive: bytes, concepts: str) -> None:
        if not resources.training_slot.acquire(blocking=False):
            raise InputError("Another model is being trained. Try again when it has finished.")
        self.status, self.running = "Starting", True
        self.model: Model | None = None
        self._folder = Path(tempfile.mkdtemp(dir=resources.scratch))
        self._inputs, self._out = self._folder / "inputs", self._folder / "my-model"
        try:
            self._process = self._start(archive, concepts)
        except BaseException:
            shutil.rmtree(self._folder)
            resources.training_slot.release()
            raise
        self._watcher = threading.Thread(target=self._watch, args=(resources,), daemon=True)
        self._watcher.start()

    def cancel(self) -> None:
        if self.running:
            self._process.kill()
            self._watcher.join()
            self.status = "Cancelled."

    def _start(self, archive: bytes, concepts: str) -> subprocess.Popen[str]:
        data = unpack_images(archive, self._inputs / "photos")
        listing = self._inputs / "concepts.txt"
        listing.write_text(concepts.strip(), encoding="utf-8")
        # The visitor's features are deleted with their photos; only exported encoders are shared.
        cache = self._inputs / "cache"
        cache.mkdir()
        (cache / "onnx").symlink_to(cache_folder("onnx"), target_is_directory=True)
        return subprocess.Popen(
            [sys.executable, "-m", training_worker.__name__, data, listing, self._out],
            stdout=subprocess.PIPE,
            encoding="utf-8",
            env=os.environ | {"OTFCBM_CACHE": str(cache), "PYTHONIOENCODING": "utf-8"},
        )

    def _watch(self, resources: Resources) -> None:
        failure = "Training failed. The server's terminal has the details."
        try:
            with self._process as process:
                for line in process.stdout or ():
                    if line.startswith(PROGRESS):
                        self.status = line.removeprefix(PROGRESS).strip()
                    elif line.startswith(FAILURE):
                        failure = line.removeprefix(FAILURE).replace(f"{self._inputs}{os.sep}", "")
            if self._process.returncode == 0:
                self.model = load_model(self._out)
        finally:
            shutil.rmtree(self._folder, ignore_errors=True)
            self.status = (
                "Finished. It is in the list of models; download it to keep it."
                if self.model
                else failure.strip()
            )
            resources.training_slot.release()
            self.running = False
