"""The layout: where each panel sits among Gradio's rows and tabs."""

import json
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any

import gradio as gr
from starlette.responses import JSONResponse

from visualization.dashboard.channel import Channel
from visualization.dashboard.registry import Context
from visualization.dashboard.scripts import once_loaded, page_head
from visualization.dashboard.views import (
    alignment,
    background,
    checks,
    compare,
    concepts,
    curves,
    dataset,
    export,
    fix,
    header,
    model,
    photo,
    plan,
    prediction,
    regions,
    repaint,
    train,
    why,
)

ROOT_ID = "otfcbm"


def lay_out(channel: Channel) -> None:
    resources = channel.visits.resources

    def exchange(message: dict[str, Any]) -> JSONResponse:
        # A ready response skips FastAPI's walk over every number in every plot.
        return JSONResponse(channel.exchange(message))

    calls = [exchange, channel.wait, channel.upload, channel.download]
    with gr.Column(elem_id=ROOT_ID):
        link = gr.HTML(
            head=page_head(),
            js_on_load=once_loaded("otfcbm.connect(server, layout => trigger('change', layout))"),
            server_functions=[_plain(call) for call in calls],
            elem_classes="unseen",
        )
        with gr.Column(elem_id="top"):
            _place(header.header, header.notice, concepts.sweep)
        with gr.Row(elem_id="inspector"):
            _column(photo.photo, 9)
            _column(concepts.concepts, 11)
            _column(prediction.prediction, 7)

        with gr.Tabs(elem_id="views") as tabs:
            with _spatial_tab("Regions"):
                _place(regions.regions)
            with _spatial_tab("Transport plan"):
                _place(plan.solver, plan.plan)
            with _spatial_tab("Velocity alignment"):
                _place(alignment.heatmaps, alignment.alignment, alignment.phrase)
            with gr.Tab("Response curves", id="curves"):
                _place(curves.curves)
            with _spatial_tab("Background"):
                _place(background.backdrop)
                with gr.Row():
                    _column(background.cutout, 1)
                    _column(background.swap, 2)
            with gr.Tab("Why"):
                _place(why.why)
            with _spatial_tab("Checks"):
                _place(repaint.repaint)
                with gr.Row():
                    for check in (checks.deletion, checks.stability, checks.disagreement):
                        _column(check, 1)
            with gr.Tab("Dataset"):
                _place(dataset.dataset, dataset.extremes, fix.fix, compare.compare)
            with gr.Tab("Model"):
                _place(model.card)
            with gr.Tab("Export"):
                _place(export.export)
            if resources.options.allows_training:
                with gr.Tab("Train"):
                    _place(train.train)

        _follow_model(link, tabs)


def _follow_model(link: gr.HTML, tabs: gr.Tabs) -> None:
    """Leave the views of regions when the header shows a model that has none."""

    def follow(event: gr.EventData) -> Any:
        return gr.skip() if event.regions else gr.Tabs(selected="curves")

    link.change(
        follow,
        outputs=tabs,
        queue=False,
        show_progress="hidden",
        trigger_mode="always_last",
        api_visibility="private",
    )


def _spatial_tab(label: str) -> gr.Tab:
    """A view of regions. The stylesheet hides these for a model that has none."""
    return gr.Tab(label, elem_id=f"spatial-{label.split()[0].lower()}")


def _column(panel: Callable[..., Context], scale: int) -> None:
    with gr.Column(scale=scale, min_width=310):
        _place(panel)


def _place(*panels: Callable[..., Context]) -> None:
    for panel in panels:
        name = panel.__name__
        gr.HTML(
            js_on_load=once_loaded(f"otfcbm.mount({json.dumps(name)}, element)"),
            html_template='<div class="panel"></div>',
            apply_default_css=False,
            elem_id=f"panel-{name}",
        )


def _plain(method: Callable[..., Any]) -> Callable[..., Any]:
    """Gradio marks a server function with an attribute, which a bound method cannot take."""
    return update_wrapper(partial(method), method)
