"""Pictures of explanations, and the dashboard that shows them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from os import PathLike

    from otfcbm.model.explanation import Explanation
    from otfcbm.model.model import Model
    from visualization.dashboard.blocks import Dashboard
    from visualization.figures.printed import Picture


def blocks(
    model: "Model | str | PathLike[str] | Sequence[Model | str | PathLike[str]]" = "birds",
    *,
    data: "str | PathLike[str] | None" = None,
    examples: "str | PathLike[str] | None" = None,
    train: bool = False,
) -> "Dashboard":
    """The dashboard as a `gr.Blocks`, to launch, mount or render inside another.

    Args:
        model: A model, or anything that `otfcbm.load` takes, or a list of them.
        data: A data set for the Dataset view. Every visitor can see it.
        examples: A folder of example photos. Every visitor can see them.
        train: Whether visitors may train models on this machine.

    Example:
        >>> visualization.blocks(otfcbm.load("birds")).launch()
    """
    from visualization.dashboard.embedded import dashboard_for

    return dashboard_for(model, data, examples, train)


def show(
    explanations: "Explanation | Sequence[Explanation]",
    concepts: Sequence[str | int] = (),
    rival: str | int | None = None,
) -> "Picture":
    """Explanations as one figure, which a notebook draws when it ends a cell.

    Args:
        explanations: One from `model.explain`, or several, which are drawn one under another.
        concepts: The concepts whose heatmaps to show, by name or index. They join the waterfall.
            By default, the waterfall's leading ones.
        rival: The class that the waterfall compares the prediction with. By default, and for a
            photo that is itself predicted as this class, the runner-up.

    Returns:
        A picture whose `figure` is the Matplotlib figure.

    Example:
        >>> model = otfcbm.load("birds")
        >>> ducks = [model.explain(photo) for photo in ("drake.jpg", "hen.jpg")]
        >>> picture = visualization.show(ducks, concepts=["yellow bill"], rival="Gadwall")
        >>> picture.figure.savefig("ducks.pdf")
    """
    from otfcbm.analysis.description import describe
    from otfcbm.base.errors import InputError
    from otfcbm.model.explanation import Explanation
    from visualization.figures.explanations import explanation_figure
    from visualization.figures.printed import Picture

    several = explanations if isinstance(explanations, Sequence) else [explanations]
    if not several or not all(isinstance(e, Explanation) for e in several):
        raise InputError("Give an explanation from `model.explain(photo)`, or a list of them.")
    asked = [concepts] if isinstance(concepts, str | int) else list(concepts)
    return Picture(explanation_figure([describe(e, rival) for e in several], asked))
