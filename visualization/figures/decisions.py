"""Plots of the step from concepts to classes, and of a model's report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from otfcbm.analysis.description import FOUND_MARK, Description, counted, marked
from otfcbm.data.records import PRESENT
from otfcbm.model.bottleneck import response
from otfcbm.model.config import Report
from otfcbm.model.explanation import Explanation
from visualization.figures.palette import CLASS_COLOURS, EDITED, NEUTRAL, OPPOSES, SUPPORTS
from visualization.figures.plotting import Figure, axis, figure, literal, named_axis, numbers

WATERFALL_STEPS = 10


class Step(NamedTuple):
    name: str
    size: float  # in logits
    is_found: bool = False


def response_curves(e: Explanation, concept: int, classes: Sequence[int]) -> Figure:
    """The first shape is the marker at the slider's value; the second is the detected value."""
    model = e.model
    knots = np.linspace(0, 1, model.network.head.knots)
    curves, counts = response(e.head, concept, knots), model.statistics.histograms[concept].numpy()
    histogram = {
        "type": "bar",
        "name": "training examples",
        "x": numbers((np.arange(len(counts)) + 0.5) / len(counts)),
        "y": numbers(counts),
        "marker": {"color": NEUTRAL, "opacity": 0.3},
        "hovertemplate": "%{y} examples<extra></extra>",
    }
    lines = [
        {
            "type": "scatter",
            "mode": "lines+markers",
            "name": literal(model.classes[c]),
            "x": numbers(knots),
            "y": numbers(curves[:, c]),
            "yaxis": "y2",
            "line": {
                "color": colour,
                "width": 2.5,
                "dash": "solid" if model.named[concept] else "dash",
            },
        }
        for c, colour in zip(classes, CLASS_COLOURS, strict=False)
    ]

    def marker(value: float, **line: object) -> dict[str, object]:
        span = {"type": "line", "yref": "paper", "y0": 0, "y1": 1}
        return span | {"x0": float(value), "x1": float(value), "line": line}

    return figure(
        [histogram, *lines],
        300,
        showlegend=True,
        bargap=0.06,
        shapes=[
            marker(e.activations[concept], color=EDITED, width=3),
            marker(e.detected[concept], color=NEUTRAL, width=1.5, dash="dot"),
        ],
        xaxis=axis(f"activation of {literal(marked(e, concept), 60)}", range=[-0.02, 1.02]),
        yaxis=axis("training examples (log)", type="log", side="right", showgrid=False, dtick=1),
        yaxis2=axis("added to the class's logit", overlaying="y", side="left", tickmode="auto"),
    )


def margin_steps(description: Description, reasons: Sequence[int]) -> list[Step]:
    """The steps from the biases to the first class's lead over the second. They sum to the lead."""
    e = description.shown
    (parts, start), named = e.margin(*description.pair), e.model.named
    steps = [Step("an average example", start)]
    steps += [
        Step(marked(e, j, step_name(description, j)), float(parts[j]), not named[j])
        for j in reasons
    ]
    rest, is_named = np.delete(parts, reasons), np.delete(named, reasons)
    if len(others := rest[is_named]):
        noun = "other named concept" if description.has_found else "other concept"
        steps.append(Step(counted(len(others), noun), float(others.sum())))
    if len(others := rest[~is_named]) and e.uses_found:
        name = f"{FOUND_MARK} {counted(len(others), 'other found concept')}"
        steps.append(Step(name, float(others.sum()), is_found=True))
    return steps


def step_name(description: Description, concept: int) -> str:
    e, status = description.shown, description.status(concept)
    if concept in description.ignored:  # Its value says nothing of what it adds.
        return f"{status}: {e.model.concepts[concept]}"
    return f"{status}: {concept_state(e, concept)}" if status else concept_state(e, concept)


def concept_state(e: Explanation, concept: int) -> str:
    """A concept's absence can be evidence too, and must not read as its presence.

    Curves are measured from the average example, so a little more than that is not an absence.
    """
    name, activation = e.model.concepts[concept], e.activations[concept]
    if activation >= PRESENT:
        return name
    return f"faint {name}" if activation > e.model.statistics.average(concept) else f"not {name}"


def waterfall(description: Description, reasons: Sequence[int]) -> Figure:
    """A concept's bar has the action that picks it as its custom data."""
    names, steps, found = zip(*margin_steps(description, reasons), strict=True)
    totals = np.cumsum([0, *steps])
    room = 0.2 * np.ptp(totals)  # for the numbers beside the bars
    trace = {
        "type": "waterfall",
        "orientation": "h",
        "x": [*steps, 0],
        "y": list(range(len(steps) + 1)),
        "measure": ["relative"] * len(steps) + ["total"],
        "text": [f"{step:+.2f}" for step in (*steps, sum(steps))],
        "textposition": "outside",
        "cliponaxis": False,
        "customdata": [None, *(["pick_concept", j] for j in reasons)],
        "hoverinfo": "none",
        "increasing": {"marker": {"color": SUPPORTS}},
        "decreasing": {"marker": {"color": OPPOSES}},
        "totals": {"marker": {"color": NEUTRAL}},
        "connector": {"line": {"color": NEUTRAL, "width": 1}},
    }
    return figure(
        [trace],
        305,
        hovermode="y",  # So that the whole row takes the click, however thin its bar.
        xaxis=axis("lead in logits", range=[totals.min() - room, totals.max() + room]),
        yaxis=named_axis([*names, "the lead"], found=found, limit=52, autorange="reversed"),
    )


def intervention_curve(report: Report) -> Figure:
    counts, top1 = zip(*report.intervention_curve, strict=True)
    trace = {"type": "scatter", "y": numbers(top1), "line": {"color": SUPPORTS}}
    edits = named_axis(map(str, counts), "concepts set to their true values")
    return figure([trace], 240, xaxis=edits, yaxis=axis("top-1, %"))


def calibration_curve(report: Report) -> Figure:
    confidence, accuracy, counts = zip(*report.calibration_curve, strict=True)
    ideal = {"x": [0, 1], "y": [0, 1], "mode": "lines", "line": {"color": NEUTRAL, "dash": "dot"}}
    measured = {
        "x": numbers(confidence),
        "y": numbers(accuracy),
        "text": [f"{count} examples" for count in counts],
        "line": {"color": SUPPORTS},
    }
    return figure(
        [{"type": "scatter", "name": ""} | trace for trace in (ideal, measured)],
        240,
        xaxis=axis("stated probability", tickformat=".0%"),
        yaxis=axis("share that are right", tickformat=".0%"),
    )
