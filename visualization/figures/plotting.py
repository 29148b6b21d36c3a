"""Plotly figures as plain dicts: `plotly.graph_objects.Figure(figure)` takes any of them.

Building Plotly's own objects takes longer than everything else in a redraw.
"""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from visualization.figures.palette import FOUND

Figure = dict[str, Any]
GRID_COLOUR = "rgba(128, 136, 150, 0.22)"


def literal(text: str, limit: int = 34) -> str:
    """A name as Plotly will show it, rather than read tags or templates in it."""
    short = text if len(text) <= limit else text[: limit - 1] + "…"
    return html.escape(short, quote=False).replace("%", "&#37;").replace("$", "&#36;")


def numbers(values: Any) -> list[Any]:
    return np.round(np.asarray(values, float), 5).tolist()


def axis(title: str = "", **options: Any) -> dict[str, Any]:
    style = {"gridcolor": GRID_COLOUR, "zerolinecolor": GRID_COLOUR, "fixedrange": True}
    return style | {"title": {"text": title, "standoff": 6}, "automargin": True} | options


def named_axis(
    names: Iterable[str],
    title: str = "",
    found: Sequence[bool] = (),
    limit: int = 34,
    **options: Any,
) -> dict[str, Any]:
    """Ticks at 0, 1, 2, ...: Plotly would merge equal names and parse ones that look like dates."""
    labels = [literal(name, limit) for name in names]
    for place in np.flatnonzero(found):
        labels[place] = f'<span style="color:{FOUND}"><i>{labels[place]}</i></span>'
    ticks = {"tickvals": list(range(len(labels))), "ticktext": labels}
    return axis(title, showgrid=False, zeroline=False, **ticks, **options)


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    style = {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": "IBM Plex Sans, system-ui, sans-serif", "size": 11},
        "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "x": 0},
        "showlegend": False,
        "hovermode": "closest",
        "dragmode": False,
    }
    return {"data": traces, "layout": style | layout}
