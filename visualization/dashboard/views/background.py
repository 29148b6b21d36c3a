"""Background: the subject's mask, the new background, and what it changes."""

from typing import Annotated

import numpy as np
from pydantic import Field

from otfcbm.analysis.description import has_odds
from otfcbm.base.errors import InputError
from otfcbm.data.backgrounds import Fill
from otfcbm.data.boxes import WHOLE, Box, from_window, grown, pixel_bounds, to_window
from otfcbm.encoders.cutout import CONTEXT, MAX_CLICKS, Click
from otfcbm.model.explanation import Explanation
from visualization.dashboard.explaining import Corrections, Mask
from visualization.dashboard.registry import (
    Context,
    action,
    general_action,
    panel,
    provider,
    upload,
)
from visualization.dashboard.sources import Source
from visualization.dashboard.views.header import decoded
from visualization.dashboard.visit import FRAME_SIDE, Visit
from visualization.figures.overlays import data_uri, scaled, with_mask

MOVERS = 6
Fraction = Annotated[float, Field(ge=0, le=1)]


@provider
def surroundings(visit: Visit) -> Box:
    return grown(visit.original.spatial.box, CONTEXT) if visit.choices.zoom else WHOLE


@panel
def backdrop(fill: str, colour: str, picture: Source | None, is_replaced: bool) -> Context:
    return {}


@panel
def cutout(
    original: Explanation,
    mask: Mask,
    surroundings: Box,
    clicks: tuple[Click, ...],
    click_keeps: bool,
) -> Context:
    assert original.image is not None
    inside = mask.pixels[pixel_bounds(surroundings, mask.pixels.shape)]
    photo = scaled(original.image, FRAME_SIDE, surroundings)
    return {
        "picture": data_uri(with_mask(photo, inside) if mask.pixels.any() else photo),
        "size": photo.shape[1::-1],
        "marks": [(*to_window(click[:2], surroundings)[0], click.keep) for click in clicks],
    }


@panel
def swap(
    original: Explanation,
    swapped: Explanation,
    surroundings: Box,
    corrections: Corrections,
) -> Context:
    assert swapped.image is not None
    before, after = corrections(original), corrections(swapped)
    familiar = [e for e in (before, after) if has_odds(e)]
    leaders = dict.fromkeys(
        c for place in zip(*(e.ranking[:3] for e in familiar), strict=True) for c in place
    )
    moves = np.abs(after.detected - before.detected)
    photo = scaled(swapped.image, FRAME_SIDE, surroundings)
    return {
        "picture": data_uri(photo),
        "size": photo.shape[1::-1],
        "before": before,
        "after": after,
        "leaders": list(leaders)[:3],
        "movers": np.argsort(-moves, kind="stable")[:MOVERS].tolist(),
    }


@action
def click_mask(visit: Visit, x: Fraction, y: Fraction) -> None:
    if len(visit.state.clicks) >= MAX_CLICKS:
        raise InputError(f"A mask takes up to {MAX_CLICKS} clicks. Undo or clear some first.")
    x, y, *_ = from_window((x, y, x, y), surroundings(visit))
    clicks = (*visit.state.clicks, Click(x, y, visit.choices.click_keeps))
    visit.change("the click on the mask", clicks=clicks)


@action
def clear_clicks(visit: Visit) -> None:
    visit.change("clearing the mask's clicks", clicks=())


@general_action
def pick_fill(visit: Visit, fill: Fill) -> None:
    visit.change("the change of background", fill=fill, merge=True)


@general_action
def pick_colour(visit: Visit, colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")]) -> None:
    visit.change("the change of background", colour=colour, merge=True)


@upload
def picture(visit: Visit, name: str, content: bytes) -> None:
    visit.change("the new background picture", picture=decoded(name, content), fill="picture")
