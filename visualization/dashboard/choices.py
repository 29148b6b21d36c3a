"""The settings that a visitor can change directly, each checked when it is set."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from otfcbm.data.backgrounds import Fill
from otfcbm.model.model import MAX_TEXT_LENGTH

Phrase = Annotated[str, Field(max_length=200)]


class Choices(BaseModel):
    model_config = ConfigDict(extra="forbid", validate_assignment=True, allow_inf_nan=False)

    text: Annotated[str, Field(max_length=MAX_TEXT_LENGTH)] = ""
    overlay: Literal["photo", "regions", "heatmap", "plan", "mask"] = "heatmap"
    raw: bool = False
    zoom: bool = True
    search: Phrase = ""
    order: Literal["weight", "check", "name"] = "weight"

    replaced: bool = False
    fill: Fill = "noise"
    colour: Annotated[str, Field(pattern=r"^#[0-9a-fA-F]{6}$")] = "#7fae6b"
    click_keeps: bool = True

    # None is the model's own value.
    lambda_bg: Annotated[float, Field(ge=0, le=100)] | None = None
    epsilon: Annotated[float, Field(ge=0.005, le=10)] | None = None
    tau: Annotated[float, Field(ge=0.01, le=100)] | None = None

    error_page: int = 0
    phrase: Phrase = ""
    blanking: bool = False
    stressing: bool = False
    typed_concepts: Annotated[str, Field(max_length=50_000)] = ""
