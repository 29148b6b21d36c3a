"""The four calls that the page's script makes: exchange, wait, upload and download."""

import asyncio
import base64
import logging
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from otfcbm.base.errors import InputError
from visualization.dashboard.registry import ACTIONS, DOWNLOADS, PANELS, UPLOADS, Context, draw
from visualization.dashboard.visit import Visit
from visualization.dashboard.visits import Visits
from visualization.dashboard.work import Pending

POLL_SECONDS = 1.0
EXPIRED = "This page was idle, so its photo, edits and choices were deleted from the server."
UNEXPECTED = "Something went wrong on the server. Its terminal has the details."


class Request(BaseModel):
    visit: str = Field(min_length=16, max_length=64)
    returning: bool = True
    actions: list[tuple[str, list[Any]]] = Field(default_factory=list, max_length=500)
    held: dict[str, str] = Field(default_factory=dict)  # the version of each visible panel
    kind: str = ""


class Channel:
    def __init__(self, visits: Visits) -> None:
        self.visits = visits

    def exchange(self, message: dict[str, Any]) -> Context:
        """Apply the page's actions in order, then send the visible panels that have changed."""
        request = Request.model_validate(message)
        visit = self.visits.get(request.visit, request.returning)
        with visit.lock:
            if visit.replaces_expired:  # The actions were about a photo that is gone.
                request.actions, visit.replaces_expired, visit.notice = [], False, EXPIRED
            for name, arguments in request.actions:
                with _reported(visit):
                    ACTIONS[name](visit, *arguments)
            visit.awaited = []
            # These two come last, because drawing the others may change what they say.
            names = sorted(
                request.held.keys() & PANELS, key=lambda n: (n in ("header", "notice"), n)
            )
            drawn = {name: _drawn(name, visit, request.held[name]) for name in names}
            panels = {name: content for name, content in drawn.items() if content is not None}
            return {"panels": panels, "waiting": bool(visit.awaited)}

    async def wait(self, message: dict[str, Any]) -> bool:
        """Return when something that the last exchange lacked is ready, or after a second."""
        visit = self.visits.get(Request.model_validate(message).visit)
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
        visit = self.visits.get(request.visit, request.returning)
        with visit.lock, _reported(visit):
            visit.notice = ""
            UPLOADS[request.kind](visit, *message.files[0])
        return True

    def download(self, message: dict[str, Any]) -> Context | None:
        request = Request.model_validate(message)
        visit = self.visits.get(request.visit)
        with _reported(visit):
            if visit.replaces_expired:
                raise InputError(EXPIRED)
            with visit.lock:
                try:
                    make = DOWNLOADS[request.kind](visit)
                except Pending as pending:
                    raise InputError("Wait for the explanation, then export it.") from pending
            name, content = make()
            return {"name": name, "base64": base64.b64encode(content).decode()}
        return None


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
def _reported(visit: Visit) -> Iterator[None]:
    """Turns a failure into a notice on the page."""
    try:
        yield
    except Pending:
        pass  # The action was about a result that has since been replaced.
    except InputError as error:
        visit.notice = str(error)
    except ValidationError as error:
        visit.notice = f"That value was not accepted. {error.errors()[0]['msg']}."
    except Exception:
        logging.getLogger(__name__).exception("A request from the page failed")
        visit.notice = UNEXPECTED
