"""Everything about a model that is not a tensor: the content of its config.json."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from otfcbm.base.settings import Architecture
from otfcbm.method.wiring import Wiring

FORMAT_VERSION = 2
# The figures that compare concepts with labels, which mean little if a model made those.
NEED_TRUE_LABELS = (
    "top1_all_true",
    "top1_10_edits",
    "top1_10_checks",
    "concept_rmse",
    "concept_auroc",
    "ctl",
    "icl",
)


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

    auroc: float | None = None  # against each photo's own labels, if the report is `per_photo`
    pointing: float | None = None
    leakage: float | None = None


class Report(Strict):
    data: str = ""
    metrics: dict[str, Metric] = Field(default_factory=dict)
    concepts: dict[str, Reliability] = Field(default_factory=dict)
    per_photo: bool = False  # whether the data had labels for single photos, or only for classes
    skipped: dict[str, str] = Field(default_factory=dict)  # tests that were not run, and why
    notes: tuple[str, ...] = ()  # which test examples were left out
    intervention_curve: list[tuple[int, float]] = Field(default_factory=list)
    calibration_curve: list[tuple[float, float, int]] = Field(default_factory=list)

    def updated(self, newer: "Report") -> "Report":
        """The newer report, with any figures on the same data that it did not measure again."""
        if newer.data != self.data:
            return newer
        measured = {name: value for name, value in newer if value}
        ran_before = "deletion" in self.metrics or "background_drop" in self.metrics
        skipped = {
            t: why for t, why in newer.skipped.items() if t in self.skipped or not ran_before
        }
        merged = {"metrics": self.metrics | newer.metrics, "skipped": skipped}
        return self.model_copy(update=measured | merged)

    def relabelled(self, source: str) -> dict[str, Metric]:
        """The metrics, with those that rest on concept labels saying which labels."""
        return {
            key: metric.model_copy(update={"label": f"{source}: {metric.label}"})
            if key in NEED_TRUE_LABELS
            else metric
            for key, metric in self.metrics.items()
        }

    def against_model_labels(self) -> "Report":
        """Agreement with the model that made the labels is never shown as reliability."""
        metrics = self.relabelled("Against model labels")
        return self.model_copy(update={"metrics": metrics, "concepts": {}})


class Config(Strict):
    format_version: Literal[2] = 2
    name: str
    architecture: Architecture
    wiring: Wiring
    reads_images: bool
    reads_text: bool
    finds_subject: bool  # trained on boxes, so it looks for one when given none
    summary_width: int = Field(ge=1)
    token_width: int = Field(default=0, ge=0)  # 0 if the same
    text_width: int = Field(ge=0)
    fingerprints: dict[str, str]  # of the encoders' weights, by the setting that names them
    revisions: dict[str, str] = Field(default_factory=dict)  # on the Hub, likewise
    weights_digest: str = ""  # the SHA-256 of model.safetensors
    # Fine-tuned encoders, which are kept in subfolders of these names.
    own_encoders: tuple[Literal["image_encoder", "sentence_encoder"], ...] = ()

    classes: tuple[str, ...]
    class_keys: tuple[str, ...]
    concepts: tuple[str, ...]
    concept_keys: tuple[str, ...]
    concept_groups: tuple[str, ...]
    exclusive_groups: tuple[str, ...] = ()  # those in which exactly one concept holds
    model_labelled: bool

    credit: str = ""
    command: str = ""
    recipe: dict[str, Any] = Field(default_factory=dict)
    notes: tuple[str, ...] = ()
    report: Report = Report()

    def encoder_id(self, role: str) -> str:
        """An encoder's folder or Hub id, with the revision that the model was trained on."""
        name: str = getattr(self.architecture, role)
        revision = self.revisions.get(role)
        return f"{name.partition('@')[0]}@{revision}" if revision else name

    @model_validator(mode="after")
    def _names_line_up(self) -> Self:
        concept_counts = {len(self.concepts), len(self.concept_keys), len(self.concept_groups)}
        concept_counts.add(self.wiring.concept_count(len(self.classes)))
        if len(concept_counts) > 1 or len(self.classes) != len(self.class_keys):
            raise ValueError("the lists of names differ in length")
        return self
