"""What the server refuses, whatever Gradio would do with it."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from starlette._utils import get_route_path
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from visualization.dashboard.scripts import PLOTLY_ROUTE

# All else is refused: Gradio's other routes serve files, fetch addresses or report on use.
OPEN_ROUTES = re.compile(
    r"(|/config|/login|/logout|/theme\.css|/favicon\.ico|/robots\.txt|/manifest\.json"
    r"|/(assets|static|svelte)/.+"
    r"|/gradio_api/(component_server|upload_progress|info|startup-events|app_id|login_check"
    r"|user|token|cancel|reset|queue/\w+|(heartbeat|run|call)/[\w/-]+))/?"
)
UPLOAD_ROUTE = "/gradio_api/upload"
FILE_ROUTES = (UPLOAD_ROUTE, "/gradio_api/component_server")
MAX_JSON_BYTES = 2_000_000
# The browser itself then refuses to contact any other host.
CONTENT_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'"
FOREIGN_HOST = (
    "This dashboard only answers to this machine's own names. To serve it through a proxy, give "
    "it a login (--login), or let anyone in (--no-login)."
)


class Guard:
    """Middleware: only the routes that we use, and no file inputs but the caller's uploads."""

    def __init__(
        self, app: ASGIApp, uploads: Path | None, hosts: Collection[str] | None = None
    ) -> None:
        """Without `uploads`, nothing is stored on disk. Without `hosts`, any name is answered."""
        self.app, self.uploads, self.hosts = app, uploads, hosts

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        # The path as the router will read it, without any root path or mount point.
        request, path = Request(scope, receive), get_route_path(scope)
        # Or a web page could reach us by pointing its own name at 127.0.0.1.
        if self.hosts is not None and _host_name(request) not in self.hosts:
            return await _refusal(400, FOREIGN_HOST)(scope, receive, send)
        if not self._is_open(path):
            return await _refusal(403, "This server does not offer that.")(scope, receive, send)

        is_multipart = request.headers.get("content-type", "").startswith("multipart/form-data")
        if request.method == "POST" and not (is_multipart and path.rstrip("/") in FILE_ROUTES):
            body = b""
            async for chunk in request.stream():
                body += chunk
                if len(body) > MAX_JSON_BYTES:
                    return await _refusal(413, "The request is too large.")(scope, receive, send)
            if not all(map(self._is_upload, _named_files(body))):
                message = "Upload the file itself. This server opens no address or path."
                return await _refusal(403, message)(scope, receive, send)
            receive = _replaying(body, receive)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = CONTENT_POLICY
            await send(message)

        await self.app(scope, receive, send_with_policy)

    def _is_open(self, path: str) -> bool:
        if path.rstrip("/") == UPLOAD_ROUTE:
            return self.uploads is not None
        return path == PLOTLY_ROUTE or OPEN_ROUTES.fullmatch(path) is not None

    def _is_upload(self, name: Any) -> bool:
        path, uploads = Path(str(name)), self.uploads
        return uploads is not None and path.is_relative_to(uploads) and ".." not in path.parts


def _host_name(request: Request) -> str | None:
    with suppress(ValueError):
        return urlsplit(f"//{request.headers.get('host', '')}").hostname
    return None


def _refusal(status: int, message: str) -> JSONResponse:
    return JSONResponse({"detail": message, "error": message}, status)


def _named_files(body: bytes) -> Iterator[Any]:
    objects: list[dict[str, Any]] = []
    with suppress(ValueError, RecursionError):  # If it is not JSON, Gradio finds no file either.
        json.loads(body, object_hook=objects.append)
    # A number under "path" is a concept of that name being edited.
    return (one["path"] for one in objects if isinstance(one.get("path"), str))


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
