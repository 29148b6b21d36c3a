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
UPLOADS: dict[str, Callable[[Visit, str, bytes], None]] = {}
DOWNLOADS: dict[str, Callable[[Visit], Callable[[], tuple[str, bytes]]]] = {}


def panel(function: F) -> F:
    """A function that fills the template of the same name.

    Its parameters name what it shows: attributes of the visit, choices, or provided values. The
    keys "plots" and "data" of its result go to the page's script rather than to the template.
    """
    PANELS[function.__name__] = function
    return function


def provider(function: F) -> F:
    """A value that panels may ask for by this function's name."""
    PROVIDERS[function.__name__] = function
    return function


def action(function: F) -> F:
    """A change that the page may make to its visit. The arguments are checked by their types."""
    ACTIONS[function.__name__] = validate_call(config=ConfigDict(arbitrary_types_allowed=True))(
        function
    )
    return function


def upload(function: F) -> F:
    UPLOADS[function.__name__] = function
    return function


def download(function: F) -> F:
    """Takes what it needs from the visit, and returns the slow step that makes the file."""
    DOWNLOADS[function.__name__] = function
    return function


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


@cache
def _parameters(name: str) -> tuple[str, ...]:
    return tuple(inspect.signature(PANELS[name]).parameters)


def _look_up(visit: Visit, name: str) -> Any:
    if name in PROVIDERS:
        return PROVIDERS[name](visit)
    return getattr(visit.choices if name in type(visit.choices).model_fields else visit, name)
