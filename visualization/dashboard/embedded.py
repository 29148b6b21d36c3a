"""A dashboard for somebody else's program, which lasts as long as that program does."""

import atexit
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.model.model import Model
from otfcbm.model.storage import load_model
from visualization.dashboard.blocks import Dashboard
from visualization.dashboard.options import Options
from visualization.dashboard.resources import Resources
from visualization.dashboard.visits import Visits

Place = str | PathLike[str]


def dashboard_for(
    model: Model | Place | Sequence[Model | Place],
    data: Place | None,
    examples: Place | None,
    train: bool,
) -> Dashboard:
    given: list[Any] = list(model) if isinstance(model, list | tuple) else [model]
    if not given or not all(isinstance(one, Model | str | PathLike) for one in given):
        raise InputError("Give a model from `otfcbm.load`, its name or folder, or a list of them.")
    if not all(isinstance(place, str | PathLike | None) for place in (data, examples)):
        raise InputError("Give `data` and `examples` as paths.")
    options = Options(
        data=None if data is None else Path(data),
        examples=None if examples is None else Path(examples),
        train=train,
    )
    models = [one if isinstance(one, Model) else load_model(one) for one in given]
    resources = Resources(options, models)
    visits = Visits(resources)
    atexit.register(resources.close)
    atexit.register(visits.expire, idle_seconds=0)
    resources.download_encoders()
    return Dashboard(visits)
