"""The page's script and styles. They travel with its components, into any Gradio app."""

import json
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import gradio as gr

from otfcbm.base.paths import asset

SCRIPTS = (
    "vendor/idiomorph.min.js",
    "embedding.js",
    "morph.js",
    "plots.js",
    "channel.js",
    "sliders.js",
    "controls.js",
)
PLOTLY = Path(str(files("plotly") / "package_data" / "plotly.min.js"))
PLOTLY_ROUTE = f"/gradio_api/file={PLOTLY.as_posix()}"


def page_head() -> str:
    gr.set_static_paths([PLOTLY])
    bundled = {"css": _read("page.css"), "plotly": "." + quote(PLOTLY_ROUTE, safe="/=:")}
    parts = [f"const BUNDLED = {json.dumps(bundled)};", *map(_read, SCRIPTS)]
    script = "\n".join([*parts, 'dispatchEvent(new Event("otfcbm"));'])
    return f"<script>(() => {{\n{script}\n}})();</script>"


def once_loaded(statement: str) -> str:
    """A component's `js_on_load`. Gradio does not promise that the one with the head is first."""
    return (
        f"const start = () => {statement};"
        f"if (window.otfcbm?.mount) start(); else addEventListener('otfcbm', start);"
    )


def _read(name: str) -> str:
    return asset("web", name).read_text(encoding="utf-8")
