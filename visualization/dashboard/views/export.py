"""Export: a report, figures, the numbers, and edits that load again."""

import json
from collections.abc import Callable
from functools import partial

from otfcbm.analysis.export import concepts_csv, edits_json, read_edits, summary
from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import DOWNLOADS, Context, panel, upload
from visualization.dashboard.visit import Visit

FILES = {
    "report.html": "Report (HTML)",
    "figure.png": "Figure (PNG)",
    "figure.svg": "Figure (SVG)",
    "figure.pdf": "Figure (PDF)",
    "explanation.json": "Numbers (JSON)",
    "concepts.csv": "Numbers (CSV)",
    "edits.json": "Edits",
}


@panel
def export(edits: tuple[tuple[int, float], ...]) -> Context:
    return {"files": FILES}


@upload
def edits(visit: Visit, name: str, content: bytes) -> None:
    visit.edits = tuple(visit.model.checked_edits(read_edits(content)).items())


def _file(name: str, e: Explanation) -> tuple[str, bytes]:
    # Matplotlib takes a second to import, and most visits never export.
    from visualization.figures.printed import explanation_figure, figure_bytes
    from visualization.figures.report import html_report

    if name.startswith("figure."):
        return name, figure_bytes(explanation_figure(e), name.removeprefix("figure."))
    if name == "concepts.csv":
        return name, concepts_csv(e).encode("utf-8-sig")  # Excel needs the mark to read UTF-8.
    if name == "explanation.json":
        return name, json.dumps(summary(e, spatial=True)).encode()
    return name, (html_report(e) if name == "report.html" else edits_json(e)).encode()


def _download(name: str, visit: Visit) -> Callable[[], tuple[str, bytes]]:
    return partial(_file, name, visit.shown)


DOWNLOADS.update({name: partial(_download, name) for name in FILES})
