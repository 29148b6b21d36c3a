"""The four calls that the page's script makes: exchange, wait, upload and download."""

import asyncio
import base64
import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from otfcbm.base.errors import InputError
from visualization.dashboard.notices import Notice
from visualization.dashboard.registry import DOWNLOADS, PANELS, UPLOADS, Context, act, draw
from visualization.dashboard.views.train import announce_ended_run
from visualization.dashboard.visit import Visit
from visualization.dashboard.visits import ServerFullError, Visits
from visualization.dashboard.work import Pending

POLL_SECONDS = 1.0
FULL = "The server is full of pages that are in use. Waiting for a place…"
UNEXPECTED = "Something went wrong on the server. Its terminal has the details."


class Action(NamedTuple):
    name: str
    values: list[Any]
    scene: str | None = None  # the one that its control was showing


class Request(BaseModel):
    visit: str = Field(min_length=16, max_length=64)
    had_work: bool = False
    hidden: bool = False
    actions: list[Action] = Field(default_factory=list, max_length=500)
    held: dict[str, str] = Field(default_factory=dict)  # the version of each visible panel
    kind: str = ""
    values: list[Any] = Field(default_factory=list, max_length=1)
    scene: str | None = None


class Channel:
    def __init__(self, visits: Visits) -> None:
        self.visits = visits

    def exchange(self, message: dict[str, Any]) -> Context:
        """Apply the page's actions in order, then send the visible panels that have changed.

        With neither, it only shows that the page is open, and tells it whether to ask for more.
        """
        request = Request.model_validate(message)
        try:
            visit = self._visit(request)
        except ServerFullError:
            return {"refusal": FULL}
        with visit.lock:
            for action in request.actions:
                with _changing(visit):
                    act(visit, *action)
            announce_ended_run(visit)
            revision = f"{visit.scene} {visit.changes_made} {visit.training.status}"
            if request.held:
                visit.awaited = []
            # These two come last: they never wait, so any work that they lack is awaited already.
            names = sorted(
                request.held.keys() & PANELS, key=lambda n: (n in ("header", "notice"), n)
            )
            drawn = {name: _drawn(name, visit, request.held[name]) for name in names}
            return {
                "panels": {name: content for name, content in drawn.items() if content is not None},
                "waiting": bool(visit.awaited),
                "scene": visit.scene,
                "revision": revision,
                "has_work": visit.has_own_work,
            }

    async def wait(self, message: dict[str, Any]) -> bool:
        """Return when something that the last exchange lacked is ready, or after a second."""
        try:
            visit = self._visit(Request.model_validate(message))
        except ServerFullError:
            return False
        ready, loop = asyncio.Event(), asyncio.get_running_loop()

        def wake(_: Future[Any]) -> None:
            if not loop.is_closed():
                loop.call_soon_threadsafe(ready.set)

        for future in filter(None, visit.awaited):
            future.add_done_callback(wake)
        try:
            return await asyncio.wait_for(ready.wait(), POLL_SECONDS)
        except TimeoutError:
            return False

    def upload(self, message: Any) -> bool:
        """Takes one file, in memory. One that is refused leaves the visit as it was."""
        request = Request.model_validate(message.data)
        try:
            visit = self._visit(request)
        except ServerFullError:
            return False
        with visit.lock, _changing(visit):
            visit.clear_notice()
            UPLOADS[request.kind](visit, *message.files[0])
        return True

    def download(self, message: dict[str, Any]) -> Context | None:
        request = Request.model_validate(message)
        try:
            visit = self._visit(request)
        except ServerFullError:
            return None
        with _reported(visit):
            with visit.lock:
                if request.scene not in (None, visit.scene):
                    return None  # It would not be the explanation that the page was showing.
                try:
                    make = DOWNLOADS[request.kind](visit, *request.values)
                except Pending as pending:
                    raise InputError("Wait for the explanation, then export it.") from pending
            name, content = make()
            return {"name": name, "base64": base64.b64encode(content).decode()}
        return None

    def _visit(self, request: Request) -> Visit:
        visit = self.visits.get(request.visit, request.had_work)
        visit.presence.mark_seen(request.hidden)
        return visit


def _drawn(name: str, visit: Visit, held: str) -> Context | None:
    try:
        return draw(name, visit, held)
    except Pending as pending:
        visit.awaited.append(pending.future)
        visit.sent.pop(name, None)
        return {"pending": pending.label}
    except InputError as error:
        return {"error": str(error)}
    except Exception:
        logging.getLogger(__name__).exception("Could not draw the panel '%s'", name)
        return {"error": UNEXPECTED}


@contextmanager
def _changing(visit: Visit) -> Iterator[None]:
    visit.presence.mark_used()
    visit.changes_made += 1
    with _reported(visit):
        yield


@contextmanager
def _reported(visit: Visit) -> Iterator[None]:
    """Turns a failure into a notice on the page."""
    try:
        yield
    except Pending:
        pass  # The action was about a result that has since been replaced.
    except InputError as error:
        visit.notice = Notice(str(error))
    except ValidationError as error:
        visit.notice = Notice(f"That value was not accepted. {error.errors()[0]['msg']}.")
    except Exception:
        logging.getLogger(__name__).exception("A request from the page failed")
        visit.notice = Notice(UNEXPECTED)
