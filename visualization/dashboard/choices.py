"""How a visitor is looking at their work. None of it changes a prediction, so Undo passes it by."""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from visualization.dashboard.painting import Paint
from visualization.dashboard.state import Edits

Phrase = Annotated[str, Field(max_length=200)]
Name = Annotated[str, Field(max_length=60)]
Order = Literal["weight", "check", "name"]


class Choices(BaseModel):
    """The page sets these directly, and each is checked when it is set."""

    model_config = ConfigDict(extra="forbid", validate_assignment=True, allow_inf_nan=False)

    overlay: Literal["photo", "regions", "heatmap", "plan", "mask"] = "heatmap"
    raw: bool = False
    zoom: bool = True
    search: Phrase = ""
    order: Order = "weight"
    only_edited: bool = False
    click_keeps: bool = True

    # None is the model's own value.
    lambda_bg: Annotated[float, Field(ge=0, le=100)] | None = None
    epsilon: Annotated[float, Field(ge=0.005, le=10)] | None = None
    tau: Annotated[float, Field(ge=0.01, le=100)] | None = None

    phrase: Phrase = ""
    stressing: bool = False

    whole_dataset: bool = False
    example_class: int | None = None
    example_page: int = 0
    change_page: int = 0
    fix_name: Name = ""
    model_name: Name = ""
    typed_concepts: Annotated[str, Field(max_length=50_000)] = ""


@dataclass
class Selection:
    """What is picked in this input, under this model. Every view shares it."""

    chosen_concept: int | None = None
    chosen_region: int | None = None
    chosen_classes: tuple[int | None, int | None] = (None, None)
    paint: Paint | None = None
    hovered: int | None = None
    ranked_with: Edits = ()  # the edits that the list of concepts was last sorted under
