"""The `otfcbm-dashboard` command, which is also `python app.py`."""

import gc
import os
from pathlib import Path
from typing import Annotated

from typer import Option

from otfcbm.cli.console import checked_model, new_app, run

app = new_app()


@app.command()
def dashboard(
    model: Annotated[
        list[str] | None, Option(help="A bundled name, a folder or a Hub id. May be repeated.")
    ] = None,
    port: Annotated[
        int | None, Option(min=1, max=65535, help="Default: the first free one from 7860.")
    ] = None,
    host: Annotated[
        str, Option(help="Beyond this machine, a login is required.", envvar="GRADIO_SERVER_NAME")
    ] = "127.0.0.1",
    root_path: Annotated[
        str, Option(help="The sub-path that a proxy serves it under.", envvar="GRADIO_ROOT_PATH")
    ] = "",
    share: Annotated[
        bool, Option("--share", help="Make a public link through Gradio. It needs a login.")
    ] = False,
    examples: Annotated[Path | None, Option(help="A folder of your own example photos.")] = None,
    data: Annotated[Path | None, Option(help="A data set, for the Dataset view.")] = None,
    sam_checkpoint: Annotated[
        Path | None, Option(help="One of Meta's original SAM checkpoints, in place of SAM 2.1.")
    ] = None,
    login: Annotated[
        str | None, Option(metavar="USER:PASSWORD", envvar="OTFCBM_LOGIN", show_envvar=True)
    ] = None,
    no_login: Annotated[
        bool, Option("--no-login", help="Let anyone who can reach the page use it.")
    ] = False,
    train: Annotated[
        bool | None,
        Option("--train/--no-train", help="The Train view. Default: on for this machine only."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Start the dashboard."""
    from visualization.dashboard.options import Options

    options = Options(
        models=model or [],
        host=host,
        port=port,
        examples=examples,
        data=data,
        sam_checkpoint=sam_checkpoint,
        login=login,
        no_login=no_login,
        train=train,
        share=share,
        root_path=root_path.rstrip("/"),
    )
    for name in options.models:
        checked_model(name)
    # Gradio and the Hub client read these when they are imported.
    os.environ |= {"GRADIO_ANALYTICS_ENABLED": "False", "HF_HUB_DISABLE_TELEMETRY": "1"}
    gc.disable()  # Importing makes many lasting objects, which each collection would scan again.
    from visualization.dashboard.server import serve

    gc.freeze()
    gc.enable()
    serve(options, open_browser=browser)


def main() -> None:
    run(app)
