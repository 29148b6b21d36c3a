"""HTML from templates. Every value is escaped, so users' names stay text."""

from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from otfcbm.analysis.description import (
    FOUND_MEANS,
    chance,
    counted,
    has_odds,
    marked,
    percent,
    verdict,
)
from otfcbm.base.paths import asset
from otfcbm.data.records import PRESENT
from visualization.figures.palette import HEAT_STOPS, OUTLINE, VEIL, region_colour

_environment = Environment(
    loader=FileSystemLoader(asset("web", "templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.filters |= {
    "percent": percent,
    "chance": chance,
    "verdict": verdict,
    "marked": marked,
    "has_odds": has_odds,
    "counted": counted,
    "two": "{:.2f}".format,
    "signed": "{:+.2f}".format,
    "region_colour": region_colour,
}
_environment.globals |= {
    "heat_stops": ", ".join(HEAT_STOPS),
    "veil": VEIL,
    "outline": OUTLINE,
    "present_from": PRESENT,
    "found_means": FOUND_MEANS,
}


def render_template(template: str, /, **context: Any) -> str:
    return _environment.get_template(f"{template}.html").render(context)
