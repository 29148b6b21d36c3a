"""One visitor's training: their zip, their latest run, and every model that they have trained."""

import math
import time

from otfcbm.model.model import Model
from visualization.dashboard.training_job import TrainingJob


class TrainingRuns:
    def __init__(self) -> None:
        self.archive: tuple[str, bytes] | None = None
        self.job: TrainingJob | None = None
        self.models: tuple[Model, ...] = ()
        self._collected: TrainingJob | None = None

    @property
    def is_running(self) -> bool:
        return self.job is not None and self.job.ended is None

    @property
    def status(self) -> str:
        return self.job.status if self.job else ""

    @property
    def seconds_idle(self) -> float:
        """The time since the latest run ended."""
        if self.job is None:
            return math.inf
        return 0 if self.job.ended is None else time.monotonic() - self.job.ended

    def collect(self) -> TrainingJob | None:
        """The latest run, once, when it has ended. Its model joins the others."""
        job = self.job
        if job is None or job.ended is None or job is self._collected:
            return None
        self._collected = job
        if job.model is not None:
            self.models = (*self.models, job.model)
        return job

    def cancel(self) -> None:
        if self.job is not None:
            self.job.cancel("Cancelled.")
