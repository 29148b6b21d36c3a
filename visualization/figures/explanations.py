"""Explanations as one Matplotlib figure: heatmaps, the leading classes, and the waterfall."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure, SubFigure

from otfcbm.analysis.description import FOUND_MEANS, Description, chance, verdict
from otfcbm.data.names import Key
from otfcbm.data.records import PRESENT
from otfcbm.model.explanation import Explanation
from visualization.figures.decisions import WATERFALL_STEPS, margin_steps
from visualization.figures.heat import clearness
from visualization.figures.overlays import Frame
from visualization.figures.palette import FOUND, OPPOSES, OUTLINE, SUPPORTS, VEIL, rgb

HEATMAPS = 4
COLUMNS = 5
CLASSES = 5
WIDTH, PICTURES_HEIGHT, BARS_HEIGHT = 12, 3, 4  # in inches


def explanation_figure(descriptions: Sequence[Description], concepts: Sequence[Key] = ()) -> Figure:
    """One block for each description. `concepts` are pictured in place of its leading reasons."""
    heights = [_picture_rows(one, concepts) * PICTURES_HEIGHT + BARS_HEIGHT for one in descriptions]
    figure = Figure((WIDTH, sum(heights)), layout="constrained")
    blocks = figure.subfigures(len(heights), 1, squeeze=False, height_ratios=heights)[:, 0]
    for block, description in zip(blocks, descriptions, strict=True):
        _draw_block(block, description, concepts)
    return figure


def _picture_rows(description: Description, concepts: Sequence[Key]) -> int:
    return 0 if description.shown.layout is None else len(concepts) // COLUMNS + 1


def _draw_block(block: SubFigure, description: Description, concepts: Sequence[Key]) -> None:
    e = description.shown
    asked = [e.model.concept_index(concept) for concept in concepts]
    reasons = description.reasons(WATERFALL_STEPS, including=asked)
    notes = description.changes + ["model-labelled concepts"] * e.model.config.model_labelled
    block.suptitle(textwrap.fill("; ".join([verdict(e), *notes]), 120), parse_math=False)
    if rows := _picture_rows(description, concepts):
        heights = (rows * PICTURES_HEIGHT, BARS_HEIGHT)
        above, block = block.subfigures(2, 1, squeeze=False, height_ratios=heights)[:, 0]
        # An absent concept's heatmap is all veiled, so those that are present come first.
        present_first = sorted(reasons, key=lambda j: e.detected[j] < PRESENT)
        _draw_heatmaps(above, rows, description, asked or present_first[:HEATMAPS])
    if e.names_a_class:
        _draw_decision(block, description, reasons)
    else:
        block.text(0.5, 0.6, "Nothing was recognised, so no class is named.", ha="center")


def _draw_decision(block: SubFigure, description: Description, reasons: Sequence[int]) -> None:
    e = description.shown
    classes, waterfall = block.subplots(1, 2)
    _draw_classes(classes, e)
    names, steps, found = zip(*margin_steps(description, reasons), strict=True)
    _bars(waterfall, names, np.array(steps), np.cumsum(steps) - steps)
    for place in np.flatnonzero(found):
        waterfall.patches[place].set(hatch="////", edgecolor="white", linewidth=0)
        waterfall.get_yticklabels()[place].set(color=FOUND, style="italic")
    if description.has_found:
        carried = "" if e.unfamiliar else description.carried
        note = f"{carried} {description.lead_in_words}\n{FOUND_MEANS}"
        block.supxlabel(note, fontsize=9, parse_math=False)
    first, second = (e.model.classes[c] for c in description.pair)
    label = textwrap.fill(f"lead of {first} over {second}, in logits", 44)
    waterfall.set_xlabel(label, parse_math=False)


def _draw_heatmaps(
    block: SubFigure, rows: int, description: Description, concepts: Sequence[int]
) -> None:
    e = description.shown
    frame = Frame.of(e, 600, mask=description.subject)
    pictures = [("regions", frame.region_picture)]
    pictures += [
        (description.reading(j), frame.with_heat(e.spatial.evidence[:, j])) for j in concepts
    ]
    panels = list(block.subplots(rows, min(COLUMNS, len(pictures)), squeeze=False).flat)
    for axes, (title, picture) in zip(panels, pictures, strict=False):
        axes.imshow(picture)
        axes.set_title(textwrap.fill(title, 26), fontsize=10, parse_math=False)
    for axes, j in zip(panels[1:], concepts, strict=False):
        if not e.model.named[j]:
            axes.title.set(color=FOUND, style="italic")
    for axes in panels:
        axes.set_axis_off()
    clear = clearness(np.linspace(0, 1, 64))[:, None]
    scale = ScalarMappable(cmap=ListedColormap(clear + (1 - clear) * rgb(VEIL) / 255))
    bar = block.colorbar(scale, ax=panels, label="evidence clears the veil", shrink=0.7, pad=0.01)
    bar.ax.axhline(PRESENT, color=OUTLINE, linewidth=2)


def _draw_classes(axes: Axes, e: Explanation) -> None:
    leaders = e.ranking[:CLASSES]
    names = [e.model.classes[c] for c in leaders]
    if e.unfamiliar:
        lines = ["Unlike the training data, so no class is named.", "", "The nearest:", *names]
        axes.text(0.05, 0.9, "\n".join(line[:60] for line in lines), va="top", parse_math=False)
        axes.set_axis_off()
        return
    _bars(axes, names, e.probabilities[leaders], 0)
    for place, c in enumerate(leaders):
        axes.text(e.probabilities[c] + 0.01, place, chance(e, c), va="center")
    axes.set(xlabel="probability", xlim=(0, 1.12))


def _bars(axes: Axes, names: Sequence[str], widths: np.ndarray, starts: np.ndarray | float) -> None:
    colours = [SUPPORTS if width >= 0 else OPPOSES for width in widths]
    axes.barh(range(len(names)), widths, left=starts, color=colours)
    axes.set_yticks(range(len(names)), [name[:52] for name in names], parse_math=False)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
