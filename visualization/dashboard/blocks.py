"""The dashboard as a `gr.Blocks`: to launch, to mount, or to render inside another."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.context import Context, get_blocks_context, get_render_context, set_render_context
from starlette.middleware import Middleware

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset
from otfcbm.data.archives import MAX_ZIP_BYTES
from otfcbm.data.images import MAX_BYTES
from visualization.dashboard import api
from visualization.dashboard.channel import Channel
from visualization.dashboard.guard import Guard
from visualization.dashboard.options import LOOPBACK, default_host, is_loopback, on_a_space
from visualization.dashboard.page import ROOT_ID, lay_out
from visualization.dashboard.upkeep import Upkeep
from visualization.dashboard.visits import Visits

NOTEBOOK_HEIGHT = 900


class Dashboard(gr.Blocks):
    """The page holds uploads in memory and has no file inputs, so it is private in any app."""

    def __init__(self, visits: Visits, uploads: Path | None = None) -> None:
        """With `uploads`, Gradio's folder for them, it also has the endpoint for programs."""
        super().__init__(title="otfcbm", analytics_enabled=False, fill_width=True)
        self.visits, self._uploads = visits, uploads
        self._placed_in: Any = None
        with _outside_any_blocks(), self:
            lay_out(Channel(visits))
            if uploads is not None:
                api.add_endpoint(visits.resources)
        self.queue(max_size=api.QUEUE_LENGTH, api_open=False)
        self.extra_startup_events.append(Upkeep(visits, uploads).start)
        self.render()  # As any component does, if it is made inside another Blocks.

    def render(self) -> "Dashboard":
        """Place the dashboard here in the Blocks being built, or move it here."""
        app, here = get_blocks_context(), get_render_context()
        if app is None or here is None:
            return self
        (frame,) = self.children
        if frame._id in app.blocks:
            self._placed_in.children.remove(frame)
            here.children.append(frame)
        elif any(block.elem_id == ROOT_ID for block in app.blocks.values()):
            raise InputError("An app holds one dashboard. Give it a list of models instead.")
        else:
            super().render()
        self._placed_in = here
        return self

    def launch(self, *, no_login: bool = False, **chosen: Any) -> Any:  # type: ignore[override]
        """Gradio's `launch`, with private defaults.

        Beyond this machine it needs `auth`, or `no_login=True` to let anyone in.
        """
        host, share = chosen.pop("server_name", None) or default_host(), chosen.pop("share", False)
        is_open = no_login or on_a_space() or chosen.get("auth") or chosen.get("auth_dependency")
        if not is_open and (share or not is_loopback(host)):
            raise InputError(
                "Other machines could reach this dashboard. Add auth=(user, password), or "
                "no_login=True to let anyone in."
            )
        waits = not chosen.pop("prevent_thread_lock", False) and not hasattr(sys, "ps1")
        # Gradio's workers for static files would stand outside the guard.
        defaults = {"height": NOTEBOOK_HEIGHT, "num_workers": 0}
        addresses = super().launch(
            server_name=f"[{host.strip('[]')}]" if ":" in host else host,
            share=bool(share),
            prevent_thread_lock=True,
            **self._serving(defaults | chosen, None if is_open else {*LOOPBACK, host.strip("[]")}),
        )
        self.share = False  # A tunnel stays open, but the page's code comes from here, not a CDN.
        if waits:
            self.block_thread()
        return addresses

    def mount(self, app: FastAPI, path: str, **chosen: Any) -> FastAPI:
        """`gr.mount_gradio_app`, with the defaults of `launch`. Who may enter is left to `app`."""
        return gr.mount_gradio_app(app, self, path, **self._serving(chosen, None))

    def close(self, verbose: bool = True) -> None:
        """Stop the server and delete all visitors' work. It can be launched again."""
        self.visits.expire(idle_seconds=0)
        super().close(verbose)

    def _serving(self, chosen: dict[str, Any], hosts: set[str] | None) -> dict[str, Any]:
        app_kwargs = dict(chosen.get("app_kwargs") or {})
        guard = Middleware(Guard, uploads=self._uploads, hosts=hosts)
        app_kwargs["middleware"] = [guard, *app_kwargs.get("middleware", [])]
        trains = self.visits.resources.options.allows_training
        defaults = {
            "ssr_mode": False,
            "mcp_server": False,
            "pwa": False,
            "run_history": False,
            "enable_monitoring": False,
            "footer_links": [],
            "max_file_size": MAX_ZIP_BYTES if trains else MAX_BYTES,
            "theme": gr.themes.Base(primary_hue="blue", neutral_hue="slate", spacing_size="sm"),
            "css_paths": asset("web", "page.css"),  # Here its rules for Gradio's frame apply too.
        }
        return defaults | chosen | {"app_kwargs": app_kwargs}


@contextmanager
def _outside_any_blocks() -> Iterator[None]:
    """Gradio would otherwise give the components to the Blocks that is being built."""
    root, parent = Context.root_block, get_render_context()
    set_render_context(None)
    try:
        yield
    finally:
        Context.root_block = root
        set_render_context(parent)
