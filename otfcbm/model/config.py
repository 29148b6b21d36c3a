"""Everything about a model that is not a tensor: the content of its config.json."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from otfcbm.base.settings import Architecture

FORMAT_VERSION = 1


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Metric(Strict):
    """A measured figure, its 95% interval, and the number of examples behind it."""

    label: str
    value: float
    low: float
    high: float
    count: int
    unit: Literal["%", "points", ""] = ""

    def formatted(self, number: float) -> str:
        return f"{number:.1f}" if self.unit else f"{number:.3f}"

    @property
    def text(self) -> str:
        return self.formatted(self.value) + {"%": "%", "points": " points", "": ""}[self.unit]

    @property
    def interval(self) -> str:
        return f"{self.formatted(self.low)} to {self.formatted(self.high)}"


class Reliability(Strict):
    """How far one concept can be trusted. None where the data cannot tell."""

    auroc: float | None = None
    pointing: float | None = None
    leakage: float | None = None


class Report(Strict):
    data: str = ""
    metrics: dict[str, Metric] = Field(default_factory=dict)
    concepts: dict[str, Reliability] = Field(default_factory=dict)
    intervention_curve: list[tuple[int, float]] = Field(default_factory=list)
    calibration_curve: list[tuple[float, float, int]] = Field(default_factory=list)

    def updated(self, newer: "Report") -> "Report":
        """The newer report, with any figures on the same data that it did not measure again."""
        if newer.data != self.data:
            return newer
        measured = {name: value for name, value in newer if value}
        return self.model_copy(update=measured | {"metrics": self.metrics | newer.metrics})


class Config(Strict):
    format_version: Literal[1] = 1
    name: str
    architecture: Architecture
    reads_images: bool
    reads_text: bool
    finds_subject: bool  # trained on boxes, so it looks for one when given none
    summary_width: int = Field(ge=1)
    text_width: int = Field(ge=0)
    fingerprints: dict[str, str]  # of the encoders' weights, by the setting that names them
    # Fine-tuned encoders, which are kept in subfolders of these names.
    own_encoders: tuple[Literal["image_encoder", "sentence_encoder"], ...] = ()

    classes: tuple[str, ...]
    class_keys: tuple[str, ...]
    concepts: tuple[str, ...]
    concept_keys: tuple[str, ...]
    concept_groups: tuple[str, ...]
    model_labelled: bool

    credit: str = ""
    command: str = ""
    recipe: dict[str, Any] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    report: Report = Report()

    @model_validator(mode="after")
    def _names_line_up(self) -> Self:
        concept_counts = {len(self.concepts), len(self.concept_keys), len(self.concept_groups)}
        if len(concept_counts) > 1 or len(self.classes) != len(self.class_keys):
            raise ValueError("the lists of names differ in length")
        return self
