"""What a model is made of, and how it is trained. An unknown key is an error."""

import difflib
import math
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from otfcbm.base.errors import InputError

Share = Annotated[float, Field(ge=0, le=1)]
Weight = Annotated[float, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]
Width = Annotated[int, Field(ge=1, le=8192)]

# Without regions, the model is f-CBM: trained as one piece, on rounded labels.
NO_REGION_DEFAULTS = {
    "joint": True,
    "leakage_weight": 0.3,
    "soft_labels": 0.0,
    "edit_share": 0.5,
    "rounded_share": 0.3,
    "epochs": 36,
}
# A text's labels are almost linear in its embedding, so its activations can be nearly binary.
TEXT_LABEL_DEFAULTS = {
    "concept_prevalence": 0.1,
    "dropout": 0.08,
    "concept_weight": 0.25,
    "dead_zone": 1.5,
    "epochs": 60,
}


class Group(BaseModel):
    """Settings that belong together. Their keys are flat, so no two groups may share one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Encoders(Group):
    image_encoder: str = "facebook/dinov2-with-registers-base"
    text_encoder: str = "google/siglip2-base-patch16-224"
    sentence_encoder: str = "sentence-transformers/all-MiniLM-L6-v2"
    side: Annotated[int, Field(ge=112, le=896)] = 224
    eight_bit: bool = True


class Layers(Group):
    regions: Annotated[int, Field(ge=2, le=64)] = 16
    coherence: Weight = 1.5
    scoring: Literal["flow", "transport", "linear"] = "flow"
    shared_width: Width = 192
    adapter_width: Width = 256
    field_width: Width = 16
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.15
    dead_zone: Weight = 0.005
    knots: Annotated[int, Field(ge=2, le=64)] = 5


class Solver(Group):
    lambda_bg: Weight = 2.0
    epsilon: Positive = 0.1
    tau: Positive = 1.0


class LayerAblations(Group):
    whitening: Share = 0.7
    centred_text: bool = True
    region_extras: bool = True
    deep_adapter: bool = False
    conditioned: bool = False
    cost: Literal["learned", "cosine", "euclidean"] = "learned"
    balanced: bool = False
    top_regions: Count = 1
    layer_norm: bool = False


class Architecture(LayerAblations, Solver, Layers, Encoders):
    """The settings that a trained model needs in order to predict."""

    @property
    def has_regions(self) -> bool:
        return self.scoring != "linear"

    @property
    def marginal_weight(self) -> float:
        return math.inf if self.balanced else self.tau


class Labels(Group):
    subject: str = "something"
    labelled_per_class: Count = 12
    concept_prevalence: Annotated[float, Field(gt=0, lt=1)] = 0.15
    vocabulary_size: Annotated[int, Field(ge=2)] = 120
    locations: Literal["annotated", "model", "none"] = "annotated"
    cost_from: str = ""
    credit: str = ""


class FoundConcepts(Group):
    found_per_class: Annotated[int, Field(ge=0, le=8)] = 3
    quietness: Weight = 0.4


class Augmentation(Group):
    region_seeds: Count = 1
    altered_share: Share = 0.45
    swapped_share: Share = 0.75
    occluded_share: Share = 0.55


class Schedule(Group):
    seed: Annotated[int, Field(ge=0)] = 0
    validation_share: Annotated[float, Field(gt=0, le=0.5)] = 0.1
    cost_epochs: Annotated[int, Field(ge=0)] = 2
    epochs: Count = 14
    fine_tune_epochs: Annotated[int, Field(ge=0)] = 0
    min_steps: Count = 400
    batch_size: Annotated[int, Field(ge=4)] = 64
    learning_rate: Positive = 3e-3
    weight_decay: Weight = 0.05


class Losses(Group):
    concept_weight: Weight = 2.0
    grounding_weight: Weight = 0.3
    stray_weight: Weight = 0.1
    transport_weight: Weight = 0.3
    flow_weight: Weight = 0.3
    leakage_weight: Weight = 0.0
    smoothness: Weight = 0.01


class RecipeAblations(Group):
    part_maps: bool = True
    joint: bool = False
    independent: bool = False
    residual: bool = False
    soft_labels: Share = 1.0
    grading_weight: Weight = 0.0
    hidden_weight: Share = 0.6
    edit_share: Share = 0.02
    rounded_share: Share = 0.0
    inverse_ot_loss: Literal["kl", "printed"] = "kl"
    frozen_adapter: bool = False
    rate_decay: Share = 0.0


class Settings(
    RecipeAblations, Losses, Schedule, Augmentation, FoundConcepts, Labels, Architecture
):
    """An architecture and the recipe that trains it."""

    @property
    def reads_parts(self) -> bool:
        """Colours from pixels and found concepts need parts, and a head that is fitted last."""
        return self.has_regions and self.part_maps and not (self.joint or self.layer_norm)

    @property
    def architecture(self) -> Architecture:
        return Architecture(**self.model_dump(include=set(Architecture.model_fields)))

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with other values."""
        known = type(self).model_fields
        for key in changes.keys() - known.keys():
            close = difflib.get_close_matches(key, known, n=1)
            hint = f"Did you mean '{close[0]}'?" if close else "docs/training.md lists them."
            raise InputError(f"There is no setting '{key}'. {hint}")
        try:
            return self.model_validate(self.model_dump(exclude_unset=True) | dict(changes))
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(
                f"The setting '{first['loc'][0]}' cannot be {first['input']!r}. {first['msg']}."
            ) from error

    def with_defaults(self, defaults: Mapping[str, Any]) -> Self:
        """With other defaults. What the user has set stays."""
        return self.changed(dict(defaults) | self.model_dump(exclude_unset=True))


def read_settings(path: Path) -> Settings:
    """The defaults, changed by a TOML file of `key = value` lines."""
    try:
        return Settings().changed(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read the settings in '{path}': {error}.") from error
