"""An explanation as one HTML file that needs nothing else."""

import base64

import numpy as np

from otfcbm.model.explanation import Explanation
from visualization.figures.overlays import data_uri, scaled
from visualization.figures.printed import explanation_figure, figure_bytes
from visualization.figures.templates import render_template


def html_report(e: Explanation) -> str:
    figure = base64.b64encode(figure_bytes(explanation_figure(e), "png", dpi=150)).decode()
    return render_template(
        "report",
        e=e,
        photo=None if e.image is None else data_uri(scaled(e.image, 640)),
        figure=f"data:image/png;base64,{figure}",
        order=np.argsort(-np.abs(e.contributions[:, e.ranking[0]]), kind="stable").tolist(),
    )
