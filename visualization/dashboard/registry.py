"""How views declare their panels, actions, uploads and downloads."""

import inspect
import uuid
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import ConfigDict, validate_call

from visualization.dashboard.visit import Visit
from visualization.figures.templates import render_template

F = TypeVar("F", bound=Callable[..., Any])
Context = dict[str, Any]

PANELS: dict[str, Callable[..., Context]] = {}
PROVIDERS: dict[str, Callable[[Visit], Any]] = {}
ACTIONS: dict[str, Callable[..., None]] = {}
GENERAL_ACTIONS: set[str] = set()
UPLOADS: dict[str, Callable[[Visit, str, bytes], None]] = {}
DOWNLOADS: dict[str, Callable[..., Callable[[], tuple[str, bytes]]]] = {}


def panel(function: F) -> F:
    """A function that fills the template of the same name.

    Its parameters name what it shows: provided values, or attributes of the visit or of its state,
    choices or selection. Neither it nor they may change any of those. The keys "plots" and "data"
    of its result go to the page's script rather than to the template.
    """
    PANELS[function.__name__] = function
    return function


def provider(function: F) -> F:
    """A value that panels may ask for by this function's name."""
    PROVIDERS[function.__name__] = function
    return function


def action(function: F) -> F:
    """A change to the visit that is about the model and input on show, such as an edit."""
    ACTIONS[function.__name__] = _checked(function)
    return function


def general_action(function: F) -> F:
    """A change that means the same whichever model and input are on show."""
    GENERAL_ACTIONS.add(function.__name__)
    return action(function)


def upload(function: F) -> F:
    UPLOADS[function.__name__] = function
    return function


def download(function: F) -> F:
    """Takes what it needs from the visit, and returns the slow step that makes the file."""
    DOWNLOADS[function.__name__] = _checked(function)
    return function


def act(visit: Visit, name: str, values: list[Any], scene: str | None) -> None:
    """A concept's or class's number means something else in another scene, so it is dropped."""
    if scene in (None, visit.scene) or name in GENERAL_ACTIONS:
        ACTIONS[name](visit, *values)


def draw(name: str, visit: Visit, held: str) -> Context | None:
    """A panel's content, or None if the version that the page holds is still right."""
    inputs = tuple(_look_up(visit, parameter) for parameter in _parameters(name))
    if visit.sent.get(name) == (held, inputs):
        return None
    context = PANELS[name](*inputs)
    version = uuid.uuid4().hex[:12]
    content = {"plots": context.pop("plots", {}), "data": context.pop("data", None)}
    html = render_template(name, **dict(zip(_parameters(name), inputs, strict=True)) | context)
    visit.sent[name] = (version, inputs)
    return content | {"version": version, "html": html}


def _checked(function: F) -> F:
    """The page's values are checked by the types of the parameters."""
    return validate_call(config=ConfigDict(arbitrary_types_allowed=True))(function)


@cache
def _parameters(name: str) -> tuple[str, ...]:
    return tuple(inspect.signature(PANELS[name]).parameters)


def _look_up(visit: Visit, name: str) -> Any:
    if name in PROVIDERS:
        return PROVIDERS[name](visit)
    parts = (visit.state, visit.choices, visit.selection)
    return getattr(next((part for part in parts if name in vars(part)), visit), name)
