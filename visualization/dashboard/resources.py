"""What all visitors share: the models, the examples, the data set and the work queue."""

import contextlib
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.readers import read_dataset
from otfcbm.encoders.finder import FINDER
from otfcbm.encoders.hub import fetch
from otfcbm.encoders.sam import Sam, shared_sam
from otfcbm.model.folder import bundled_models
from otfcbm.model.model import Model
from otfcbm.model.storage import load_model
from visualization.dashboard.options import Options
from visualization.dashboard.sources import Example, bundled_examples, folder_examples
from visualization.dashboard.training_job import TrainingSlot
from visualization.dashboard.work import Memo, WorkQueue


class Resources:
    def __init__(self, options: Options, models: Sequence[Model] = ()) -> None:
        self.options = options
        others = [name for name in bundled_models() if name not in options.models]
        self.models = list(models or map(load_model, (*options.models, *others)))
        self.examples = (
            folder_examples(options.examples) if options.examples else bundled_examples()
        )
        self.dataset = read_dataset(options.data) if options.data else None
        self.queue = WorkQueue()
        self.example_memo = Memo(self.queue, size=32)
        self.survey_progress = ""
        # A survey takes minutes, so it has a queue of its own and never holds up a photo.
        self._slow_queue = WorkQueue(workers=1, queue_length=4)
        self.survey_memo = Memo(self._slow_queue, size=4)
        self.closing = threading.Event()
        self._scratch = tempfile.TemporaryDirectory(prefix="otfcbm-")
        self.scratch = Path(self._scratch.name).resolve()
        self.training_slot = TrainingSlot(self.scratch)

    def download_encoders(self) -> None:
        """Before the page opens, so that progress and any failure show in the terminal."""
        first = self.models[0]
        for role in first.config.fingerprints:
            first.verified(role)
        if first.config.finds_subject:
            fetch(FINDER)
        if self.options.sam_checkpoint:
            self.sam()

    def sam(self) -> Sam:
        return shared_sam(self.options.sam_checkpoint)

    def preload_sam(self) -> None:
        # The Background view reports a failure, if it is opened. An exit raises RuntimeError.
        with contextlib.suppress(InputError, RuntimeError):
            if not self.closing.is_set() and not self.options.sam_checkpoint:
                # The first call prepares its kernels, and takes twice as long as any other.
                self.sam()(np.zeros((8, 8, 3), np.uint8))(np.full((3, 2), 0.5))

    def examples_for(self, model: Model) -> list[Example]:
        if not model.config.reads_images:
            return []
        return sorted(self.examples, key=lambda example: example.model != model.name)

    def close(self) -> None:
        self.closing.set()
        self.queue.close()
        self._slow_queue.close()
        self._scratch.cleanup()
