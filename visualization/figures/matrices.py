"""Plots of regions against concepts: the transport plan and the alignment."""

from collections.abc import Sequence

import numpy as np

from otfcbm.analysis.description import marked
from otfcbm.analysis.flow_path import FlowPath
from otfcbm.method.cost import BASIS_NAMES
from otfcbm.model.explanation import Explanation
from otfcbm.model.spatial import Plan
from visualization.figures.palette import HEAT_STOPS, NEUTRAL, OPPOSES, SUPPORTS, region_colour
from visualization.figures.plotting import Figure, axis, figure, literal, named_axis, numbers


def strongest_concepts(
    e: Explanation, count: int, *including: int, named_only: bool = False
) -> list[int]:
    """The most active concepts, ordered by their best region so that each region forms a block."""
    ranked = dict.fromkeys([*including, *np.argsort(-e.detected, kind="stable").tolist()])
    best_region = e.spatial.alignment.argmax(0)
    wanted = [j for j in ranked if e.model.named[j] or not named_only]
    return sorted(wanted[:count], key=lambda j: best_region[j])


def region_matrix(
    e: Explanation, values: np.ndarray, concepts: Sequence[int], top: float, quantity: str
) -> Figure:
    """values [K, M] for some concepts, from 0 to `top`. A cell's custom data pick it."""
    names = [marked(e, j) for j in concepts]
    regions = range(len(values))
    trace = {
        "type": "heatmap",
        "z": numbers(values[:, concepts]),
        "zmin": 0,
        "zmax": top,
        "xgap": 1,
        "ygap": 1,
        "colorscale": [[i / 4, stop] for i, stop in enumerate(HEAT_STOPS)],
        "colorbar": {
            "thickness": 9,
            "outlinewidth": 0,
            "title": {"text": quantity, "side": "right"},
        },
        "customdata": [[["pick_cell", k, j] for j in concepts] for k in regions],
        "text": [[f"{literal(name)}, region {k + 1}" for name in names] for k in regions],
        "hovertemplate": "%{text}: %{z:.3f}<extra></extra>",
    }
    rows = named_axis(_region_names(e), "region", autorange="reversed")
    columns = named_axis(names, found=[not e.model.named[j] for j in concepts], tickangle=-50)
    return figure([trace], 330, xaxis=columns, yaxis=rows)


def kept_mass(e: Explanation, suppressed: Plan, plain: Plan) -> Figure:
    colours = [region_colour(k) for k in range(len(plain.mass))]
    bars = {"type": "bar", "hovertemplate": "%{y:.0%}<extra></extra>"}
    outline = {"color": "rgba(0,0,0,0)", "line": {"color": NEUTRAL, "width": 1.2}}
    traces = [
        bars
        | {"name": "with suppression", "y": numbers(suppressed.kept), "marker": {"color": colours}},
        bars | {"name": "without", "y": numbers(plain.kept), "marker": outline},
    ]
    return figure(
        traces,
        240,
        barmode="overlay",
        showlegend=True,
        xaxis=named_axis(_region_names(e), "region"),
        yaxis=axis("mass sent, of that offered", tickformat=".0%"),
    )


def basis_weights(e: Explanation) -> Figure:
    theta = e.spatial.grounding.cost.theta.numpy()
    trace = {
        "type": "bar",
        "y": numbers(theta),
        "marker": {"color": [OPPOSES if weight > 0 else SUPPORTS for weight in theta]},
        "hovertemplate": "%{y:.3f}<extra></extra>",
    }
    return figure([trace], 240, xaxis=named_axis(BASIS_NAMES, tickangle=-45), yaxis=axis("weight"))


def flow_figure(e: Explanation, flow: FlowPath, region: int) -> Figure:
    names = [literal(name) for name in e.model.concepts[: len(flow.concepts)]]
    colour = region_colour(region)

    def scatter(points: np.ndarray, mode: str, **options: object) -> dict[str, object]:
        x, y = numbers(points.T)
        return {"type": "scatter", "x": x, "y": y, "mode": mode, "hoverinfo": "text"} | options

    nearest, ends = flow.concepts[flow.nearest], flow.path[[0, -1]]
    labels = [*(names[j] for j in flow.nearest), f"region {region + 1}, t = 0", "its end, t = 1"]
    labelled = np.concatenate([nearest, ends])
    # Near concepts are near each other too, so their names stand apart in a column on the right.
    everything = np.concatenate([flow.concepts, flow.path])
    low, high = everything.min(0), everything.max(0)
    margin = 0.05 * (high - low) + 1e-6
    heights = np.linspace(low[1], high[1], len(labelled))[labelled[:, 1].argsort().argsort()]
    places = np.stack([np.full(len(labelled), high[0] + margin[0]), heights], 1)
    faint = {"color": NEUTRAL, "size": 4, "opacity": 0.5}
    traces = [
        scatter(flow.concepts, "markers", text=names, marker=faint),
        *(
            scatter(np.stack(line), "lines", line={"color": NEUTRAL, "width": 0.6})
            for line in zip(labelled, places, strict=True)
        ),
        scatter(flow.path, "lines+markers", line={"color": colour, "width": 3}, marker={"size": 4}),
        scatter(nearest, "markers", text=labels[:-2], marker={"color": SUPPORTS, "size": 9}),
        scatter(
            ends,
            "markers",
            text=labels[-2:],
            marker={"color": colour, "size": 13, "symbol": ["circle", "diamond"]},
        ),
        scatter(places, "text", text=labels, textposition="middle right", cliponaxis=False),
    ]
    x_range, y_range = numbers(np.stack([low - margin, high + 1.1 * margin], 1))
    return figure(
        traces,
        330,
        margin={"l": 8, "r": 16 + 6 * min(34, max(map(len, labels))), "t": 8, "b": 8},
        xaxis=axis("first principal direction", range=x_range),
        yaxis=axis("second principal direction", range=y_range),
    )


def _region_names(e: Explanation) -> list[str]:
    return [f"{k + 1} bg" if is_bg else f"{k + 1}" for k, is_bg in enumerate(e.spatial.background)]
