"""Response curves: what the chosen concept adds to each leading class, at every activation."""

from otfcbm.model.explanation import Explanation
from visualization.dashboard.registry import Context, panel
from visualization.figures.decisions import response_curves

CURVES = 4


@panel
def curves(
    shown: Explanation, base: Explanation, concept: int, chosen_classes: tuple[int | None, ...]
) -> Context:
    # The unedited leaders come first, so that curves keep their colours while a slider moves.
    classes = [*base.ranking[:CURVES], shown.ranking[0], *chosen_classes]
    distinct = list(dict.fromkeys(int(c) for c in classes if c is not None))
    distinct = distinct if shown.names_a_class else []
    return {"plots": {"curves": response_curves(shown, concept, distinct)}, "data": concept}
