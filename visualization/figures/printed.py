"""Matplotlib figures, for papers, notebooks and a model's folder."""

import io
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from otfcbm.analysis.export import varied_concepts
from otfcbm.model.config import Report
from otfcbm.model.explanation import Explanation
from visualization.figures.decisions import margin_steps
from visualization.figures.overlays import Frame
from visualization.figures.palette import HEAT_STOPS, NEUTRAL, OPPOSES, SUPPORTS

if TYPE_CHECKING:
    import pandas as pd

HEATMAPS = 4


@dataclass(frozen=True)
class Picture:
    """A figure that a notebook can draw, whichever Matplotlib back end is active."""

    figure: Figure

    def _repr_png_(self) -> bytes:
        return figure_bytes(self.figure, "png", dpi=110)


def figure_bytes(figure: Figure, kind: str, dpi: int = 300) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format=kind, dpi=dpi)
    return file.getvalue()


def explanation_figure(e: Explanation) -> Figure:
    """The regions and leading heatmaps, the leading classes, and why the winner leads."""
    figure = Figure((12, 7 if e.layout else 4), layout="constrained")
    notes = ["unlike the training data"] * e.unfamiliar + [f"{len(e.edits)} edited"] * bool(e.edits)
    notes += ["model-labelled concepts"] * e.model.config.model_labelled
    figure.suptitle(
        "; ".join([f"{e.prediction}, {e.probabilities.max():.0%}", *notes]), parse_math=False
    )
    if e.layout is None:
        classes, reasons = figure.subplots(1, 2)
    else:
        above, below = figure.subfigures(2, 1, squeeze=False, height_ratios=(3, 4))[:, 0]
        _draw_heatmaps(above.subplots(1, HEATMAPS + 1), e)
        classes, reasons = below.subplots(1, 2)

    leaders = e.ranking[:5]
    _bars(classes, [e.model.classes[c] for c in leaders], e.probabilities[leaders], 0)
    classes.set(xlabel="probability", xlim=(0, 1))
    names, steps = zip(*margin_steps(e, int(leaders[0]), int(leaders[1]), 10), strict=True)
    _bars(reasons, list(names), np.array(steps), np.cumsum(steps) - steps)
    reasons.set_xlabel(f"lead over {e.model.classes[leaders[1]]}, in logits", parse_math=False)
    return figure


def _draw_heatmaps(panels: np.ndarray, e: Explanation) -> None:
    frame = Frame.of(e, 600)
    panels[0].imshow(frame.region_picture)
    panels[0].set_title("regions", fontsize=10)
    for axes, j in zip(panels[1:], varied_concepts(e, HEATMAPS), strict=False):
        name = e.model.concepts[j]
        axes.imshow(frame.with_heat(e.spatial.evidence[:, j]))
        axes.set_title(
            f"{textwrap.fill(name, 26)} {e.detected[j]:.2f}", fontsize=10, parse_math=False
        )
    for axes in panels:
        axes.set_axis_off()
    scale = ScalarMappable(cmap=LinearSegmentedColormap.from_list("heat", HEAT_STOPS))
    panels[0].figure.colorbar(scale, ax=list(panels), label="evidence", shrink=0.7, pad=0.01)


def _bars(axes: Axes, names: list[str], widths: np.ndarray, starts: np.ndarray | float) -> None:
    colours = [SUPPORTS if width >= 0 else OPPOSES for width in widths]
    axes.barh(range(len(names)), widths, left=starts, color=colours)
    axes.set_yticks(range(len(names)), [name[:44] for name in names], parse_math=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)


def training_curves(log: "pd.DataFrame") -> Figure:
    losses = log.drop(columns=["epoch", "stage"])
    figure = Figure((2.3 * losses.shape[1], 2.6), layout="constrained")
    for axes, name in zip(figure.subplots(1, losses.shape[1]), losses, strict=True):
        axes.plot(log["epoch"], losses[name], color=SUPPORTS)
        axes.set(title=f"{name} loss", xlabel="epoch")
    return figure


def evaluation_figures(report: Report) -> dict[str, Figure]:
    figures = {}

    def new_axes(name: str, xlabel: str, ylabel: str) -> Axes:
        figures[name] = Figure((4.6, 3.4), layout="constrained")
        return figures[name].add_subplot(xlabel=xlabel, ylabel=ylabel)

    axes = new_axes("calibration", "stated probability", "share that are right")
    axes.plot([0, 1], [0, 1], ":", color=NEUTRAL)
    axes.plot(*np.array(report.calibration_curve).T[:2], "o-", color=SUPPORTS)
    if report.intervention_curve:
        counts, top1 = zip(*report.intervention_curve, strict=True)
        axes = new_axes("interventions", "concepts set to their true values", "top-1, %")
        axes.plot(list(map(str, counts)), top1, "o-", color=SUPPORTS)
    for key, label in (("auroc", "AUROC"), ("pointing", "pointing, %"), ("leakage", "CTL")):
        values = [getattr(concept, key) for concept in report.concepts.values()]
        if known := [value for value in values if value is not None]:
            new_axes(f"concept_{key}", label, "concepts").hist(known, 25, color=SUPPORTS)
    return figures
