"""Starting and stopping the command's server."""

import contextlib
import os
import signal
import sys
import time
import webbrowser
from collections.abc import Iterator

from otfcbm.base.errors import InputError
from visualization.dashboard.blocks import Dashboard
from visualization.dashboard.options import Options
from visualization.dashboard.resources import Resources
from visualization.dashboard.visits import Visits

UPLOAD_VARIABLE = "GRADIO_TEMP_DIR"
NAP_SECONDS = 0.5


def serve(options: Options, open_browser: bool) -> None:
    """Run until interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), running(options) as (url, _):
        print(f"otfcbm is running at {url} (Ctrl-C stops it).", flush=True)
        # Without a screen, `webbrowser` would start a text browser in this terminal.
        has_screen = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys()
        if open_browser and has_screen:
            webbrowser.open(url)
        while True:  # On Windows, Ctrl-C does not interrupt a wait for a lock or an event.
            time.sleep(NAP_SECONDS)


@contextlib.contextmanager
def running(options: Options) -> Iterator[tuple[str, Visits]]:
    """A server's address and its visits. Leaving the block deletes everything uploaded."""
    with contextlib.closing(Resources(options)) as resources:
        resources.download_encoders()
        uploads, earlier = resources.scratch / "uploads", os.environ.get(UPLOAD_VARIABLE, "")
        os.environ[UPLOAD_VARIABLE] = str(uploads)
        page = Dashboard(Visits(resources), uploads)
        try:
            yield _launch(page, options), page.visits
        finally:
            page.close(verbose=False)
            os.environ[UPLOAD_VARIABLE] = earlier


def _launch(page: Dashboard, options: Options) -> str:
    user, _, password = (options.login or "").partition(":")
    try:
        _, url, public_url = page.launch(
            server_name=options.host,
            server_port=options.port,
            root_path=options.root_path or None,
            auth=(user, password) if options.login else None,
            no_login=options.no_login,
            share=options.share,
            quiet=True,
            prevent_thread_lock=True,
        )
    except OSError as error:
        raise InputError(
            f"Cannot listen on {options.host}, port {options.port or 7860}. Try another --port."
        ) from error
    if options.share and not public_url:
        raise InputError("Could not make a public link. Check the connection, or omit --share.")
    return str(url)
