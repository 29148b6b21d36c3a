"""The top of the page: the model, the input, and the background toggle."""

import threading
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.data.images import read_image
from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, action, panel, upload
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Source
from visualization.dashboard.visit import Visit

_decoding = threading.Semaphore(2)  # A photo at the size limit takes a gigabyte to decode.


@panel
def header(
    resources: Resources, models: tuple[Model, ...], model: Model, source: Source, replaced: bool
) -> Context:
    design = model.config.architecture
    solver = [design.lambda_bg, design.epsilon, design.tau]
    layout = {"model": models.index(model), "regions": model.has_regions, "solver": solver}
    return {"examples": resources.examples_for(model), "data": layout}


@panel
def notice(notice: str) -> Context:
    return {}


@action
def choose(visit: Visit, name: str, value: Any) -> None:
    is_new_text = name == "text" and value != visit.choices.text
    setattr(visit.choices, name, value)
    if is_new_text:
        visit.open(visit.source, visit.box)


@action
def dismiss(visit: Visit) -> None:
    visit.notice = ""


@action
def too_large(visit: Visit, name: str, megabytes: int) -> None:
    raise InputError(f"'{name[:200]}' is over the limit of {megabytes} MB. Save it smaller.")


@action
def upload_failed(visit: Visit, name: str) -> None:
    raise InputError(f"'{name[:200]}' did not reach the server. Try again.")


@action
def pick_model(visit: Visit, index: int) -> None:
    visit.use(visit.models[index])


@action
def pick_example(visit: Visit, index: int) -> None:
    visit.notice = ""
    visit.open(visit.resources.examples_for(visit.model)[index])


@upload
def photo(visit: Visit, name: str, content: bytes) -> None:
    visit.open(decoded(name, content))


def decoded(name: str, content: bytes) -> Source:
    with _decoding:
        return Source(read_image(content, name), name)
