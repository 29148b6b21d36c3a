"""Matplotlib figures, for papers, notebooks and a model's folder."""

import io
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from otfcbm.model.config import Report
from visualization.figures.palette import NEUTRAL, SUPPORTS

if TYPE_CHECKING:
    import pandas as pd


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


def training_curves(log: "pd.DataFrame") -> Figure:
    """A plot for each loss that the log holds."""
    losses = log.drop(columns=["epoch", "stage"], errors="ignore").dropna(axis=1, how="all")
    figure = Figure((2.3 * max(1, losses.shape[1]), 2.6), layout="constrained")
    for place, name in enumerate(losses, 1):
        axes = figure.add_subplot(1, losses.shape[1], place)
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
    auroc = "AUROC, per photo" if report.per_photo else "AUROC, against class labels"
    for key, label in (("auroc", auroc), ("pointing", "pointing, %"), ("leakage", "CTL")):
        values = [getattr(concept, key) for concept in report.concepts.values()]
        if known := [value for value in values if value is not None]:
            new_axes(f"concept_{key}", label, "concepts").hist(known, 25, color=SUPPORTS)
    return figures
