"""The top of the page: the model, the input, Undo, the background toggle, and messages."""

import threading
from typing import Annotated, Any

from pydantic import Field

from otfcbm.analysis.description import counted
from otfcbm.base.errors import InputError
from otfcbm.data.boxes import Box
from otfcbm.data.images import read_image
from otfcbm.data.text import MAX_TEXT_LENGTH
from otfcbm.model.model import Model
from visualization.dashboard.notices import UNDO, Notice
from visualization.dashboard.registry import (
    Context,
    general_action,
    panel,
    provider,
    upload,
)
from visualization.dashboard.resources import Resources
from visualization.dashboard.sources import Source, Upload
from visualization.dashboard.state import Edits, State
from visualization.dashboard.visit import Visit
from visualization.dashboard.work import Pending

Index = Annotated[int, Field(ge=0)]
_decoding = threading.Semaphore(2)  # A photo at the size limit takes a gigabyte to decode.


@provider
def swap_problem(visit: Visit) -> str:
    """Why the background is not replaced, although that was asked for."""
    try:
        if visit.state.replaced and visit.model.has_regions:
            _ = visit.swapped
    except InputError as error:
        return str(error)
    except Pending:
        pass
    except Exception:  # The other panels report it. The header holds Undo, so it must still draw.
        return "The server's terminal has the details."
    return ""


@provider
def is_replaced(visit: Visit) -> bool:
    return visit.state.replaced and not swap_problem(visit)


@provider
def steps(visit: Visit) -> tuple[str, ...]:
    """What Undo and Redo would do, or "" where they can do nothing."""
    return tuple(one[-1].label if one else "" for one in (visit.history.past, visit.history.undone))


@provider
def running_status(visit: Visit) -> str:
    return visit.training.status if visit.training.is_running else ""


@panel
def header(
    resources: Resources,
    models: tuple[Model, ...],
    model: Model,
    source: Source,
    is_replaced: bool,
    steps: tuple[str, ...],
    running_status: str,
) -> Context:
    examples = [(resources.examples.index(one), one) for one in resources.examples_for(model)]
    return {"examples": examples, "data": {"regions": model.has_regions}}


@panel
def notice(notice: Notice | None, swap_problem: str) -> Context:
    unreplaced = Notice(f"The background is not replaced. {swap_problem}") if swap_problem else None
    return {"message": notice or unreplaced}


@general_action
def choose(visit: Visit, name: str, value: Any) -> None:
    setattr(visit.choices, name, value)


@general_action
def dismiss(visit: Visit) -> None:
    if visit.notice is None and swap_problem(visit):
        replace_background(visit, False)
    visit.notice = None


@general_action
def undo(visit: Visit) -> None:
    visit.move(visit.history.undo)


@general_action
def redo(visit: Visit) -> None:
    visit.move(visit.history.redo)


@general_action
def too_large(visit: Visit, name: str, megabytes: int) -> None:
    raise InputError(f"'{name[:200]}' is over the limit of {megabytes} MB. Save it smaller.")


@general_action
def upload_failed(visit: Visit, name: str) -> None:
    raise InputError(f"'{name[:200]}' did not reach the server. Try again.")


@general_action
def replace_background(visit: Visit, replaced: bool) -> None:
    visit.change("the change of background", replaced=replaced, merge=True)


@general_action
def pick_model(visit: Visit, index: Index) -> None:
    if index >= len(visit.models):
        raise InputError("That model is no longer on the server.")
    model, source = visit.models[index], visit.state.source
    if source.photo is None:
        source = next(iter(visit.resources.examples_for(model)), source)
    visit.change("the change of model", visit.state.with_model(model), source=source)


@general_action
def pick_example(visit: Visit, index: Index) -> None:
    example = visit.resources.examples[index]
    if example is not visit.state.source:
        open_input(visit, example, visit.state.text)


@general_action
def type_text(visit: Visit, text: Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]) -> None:
    if text != visit.state.text:
        open_input(visit, visit.state.source, text, visit.state.box, label="the new text")


@upload
def photo(visit: Visit, name: str, content: bytes) -> None:
    if not visit.model.config.reads_images:
        raise InputError(f"The model '{visit.model.name}' reads no photos. Pick another model.")
    open_input(visit, decoded(name, content), visit.state.text)


def open_input(
    visit: Visit,
    source: Source,
    text: str,
    box: Box | None = None,
    edits: Edits = (),
    label: str = "opening this photo",
) -> None:
    """Go to another photo or text, and say what work stayed behind with the last."""
    old = visit.state
    new = old.with_input(source, text, box)
    # Browsing is one step, or a few looks at other photos would push real work out of the history.
    is_browsing = source is not old.source and not isinstance(old.source, Upload)
    visit.change(label, new, edits=edits, merge=is_browsing)
    if left := _left_behind(old, visit.state):
        kind = "text" if source is old.source else "photo"
        visit.notice = Notice(f"Left with the last {kind}: {left}.", UNDO, is_problem=False)


def decoded(name: str, content: bytes) -> Upload:
    with _decoding:
        return Upload(read_image(content, name), name)


def _left_behind(old: State, new: State) -> str:
    counts = {"edit": len(set(old.edits) - set(new.edits)), "mask click": len(old.clicks)}
    parts = [counted(count, noun) for noun, count in counts.items() if count]
    return ", ".join(parts + ["the box"] * (old.box is not None and new.box is None))
