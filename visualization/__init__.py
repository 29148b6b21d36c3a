"""Pictures of explanations, and the dashboard that shows them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from otfcbm.model.explanation import Explanation
    from visualization.figures.printed import Picture


def show(e: "Explanation") -> "Picture":
    """An explanation as one figure, which a notebook draws when it ends a cell."""
    from visualization.figures.printed import Picture, explanation_figure

    return Picture(explanation_figure(e))
