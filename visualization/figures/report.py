"""An explanation as one HTML file that needs nothing else."""

import base64

from otfcbm.analysis.description import Description, describe
from otfcbm.model.explanation import Explanation
from visualization.figures.explanations import explanation_figure
from visualization.figures.overlays import data_uri, scaled
from visualization.figures.printed import figure_bytes
from visualization.figures.templates import render_template


def html_report(explanation: Explanation | Description) -> str:
    """A page that needs no other file.

    Args:
        explanation: An explanation, or its `describe`.

    Example:
        Path("report.html").write_text(html_report(e), encoding="utf-8")
    """
    description = describe(explanation)
    e, named = description.shown, description.shown.model.named
    figure = figure_bytes(explanation_figure([description]), "png", dpi=150)
    return render_template(
        "report",
        e=e,
        description=description,
        photo=None if e.image is None else data_uri(scaled(e.image, 640)),
        figure=f"data:image/png;base64,{base64.b64encode(figure).decode()}",
        order=sorted(description.reasons(0, range(len(named))), key=lambda j: not named[j]),
    )
