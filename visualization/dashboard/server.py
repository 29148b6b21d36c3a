"""Starting and stopping the server."""

import contextlib
import os
import shutil
import signal
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

import gradio as gr
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.routing import Route

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset
from otfcbm.data.archives import MAX_ZIP_BYTES
from otfcbm.data.images import MAX_BYTES
from visualization.dashboard.channel import Channel
from visualization.dashboard.guard import Guard
from visualization.dashboard.options import Options
from visualization.dashboard.page import build_page
from visualization.dashboard.resources import Resources
from visualization.dashboard.visit import Visit
from visualization.dashboard.visits import Visits
from visualization.dashboard.work import Pending

SWEEP_SECONDS = 30
UPLOAD_SECONDS = 300
UPLOAD_VARIABLE = "GRADIO_TEMP_DIR"
SCRIPTS = (
    "vendor/idiomorph.min.js",
    "morph.js",
    "plots.js",
    "channel.js",
    "sliders.js",
    "controls.js",
)


def serve(options: Options, open_browser: bool) -> None:
    """Run until interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(options) as (url, _):
        print(f"otfcbm is running at {url} (Ctrl-C stops it).", flush=True)
        # Without a screen, `webbrowser` would start a text browser in this terminal.
        has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if open_browser and has_screen:
            webbrowser.open(url)
        threading.Event().wait()


@contextlib.contextmanager
def running(options: Options) -> Iterator[tuple[str, Visits]]:
    """A server's address and its visits. Leaving the block deletes everything uploaded."""
    with contextlib.closing(Resources(options)) as resources:
        resources.download_encoders()
        uploads, earlier = resources.scratch / "uploads", os.environ.get(UPLOAD_VARIABLE, "")
        os.environ[UPLOAD_VARIABLE] = str(uploads)
        visits = Visits(resources)
        page = build_page(Channel(visits))
        try:
            url = _launch(page, options, uploads)
            threading.Thread(target=_warm_up_and_tidy, args=(visits, uploads), daemon=True).start()
            yield url, visits
        finally:
            visits.expire(idle_seconds=0)
            page.close(verbose=False)
            os.environ[UPLOAD_VARIABLE] = earlier


def sweep_uploads(uploads: Path, older_than: float = UPLOAD_SECONDS) -> None:
    """Delete the HTTP endpoint's uploads. The page's own are never kept on disk."""
    for folder in list(uploads.glob("*")):
        with contextlib.suppress(OSError):
            newest = max(path.stat().st_mtime for path in (folder, *folder.glob("*")))
            if time.time() - newest >= older_than:
                shutil.rmtree(folder)


def _launch(page: gr.Blocks, options: Options, uploads: Path) -> str:
    plotly = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
    middleware = [Middleware(Guard, uploads=uploads)]
    if options.is_local:  # Or a web page could reach us by pointing its own name at 127.0.0.1.
        names = ["localhost", "127.0.0.1", "[::1]", options.host]
        middleware.insert(0, Middleware(TrustedHostMiddleware, allowed_hosts=names))
    user, _, password = (options.login or "").partition(":")
    script = "\n".join(asset("web", name).read_text(encoding="utf-8") for name in SCRIPTS)
    try:
        _, url, _ = page.launch(
            server_name=options.host,
            server_port=options.port,
            auth=(user, password) if options.login else None,
            share=False,
            quiet=True,
            prevent_thread_lock=True,
            ssr_mode=False,
            mcp_server=False,
            pwa=False,
            run_history=False,
            enable_monitoring=False,
            footer_links=[],
            max_file_size=MAX_ZIP_BYTES if options.allows_training else MAX_BYTES,
            theme=gr.themes.Base(primary_hue="blue", neutral_hue="slate", spacing_size="sm"),
            css_paths=asset("web", "page.css"),
            head=f"<script>(() => {{\n{script}\n}})();</script>",
            app_kwargs={
                "middleware": middleware,
                "routes": [Route("/plotly.js", lambda _: FileResponse(plotly))],
            },
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port or 7860}. Try another --port."
        ) from error
    return str(url)


def _warm_up_and_tidy(visits: Visits, uploads: Path) -> None:
    """Explain the opening example and load SAM before anyone asks, then tidy up now and then."""
    resources = visits.resources
    try:
        _ = Visit(resources).original
    except Pending as pending:
        if pending.future is not None:
            pending.future.add_done_callback(lambda _: resources.preload_sam())
    except InputError:
        pass  # A model that reads text has no opening example.
    while not resources.closing.wait(SWEEP_SECONDS):
        visits.expire()
        sweep_uploads(uploads)
