"""Both papers' comparisons. Each variant is a change of settings to the same code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import Settings
from otfcbm.data.records import Dataset
from otfcbm.evaluation.metrics import measure
from otfcbm.evaluation.predictions import predict
from otfcbm.features.encoding import encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.features.model_labels import with_model_labels
from otfcbm.model.config import Metric
from otfcbm.workflows.retraining import black_box_top1
from otfcbm.workflows.train import prepared, suited, train_on

Changes = dict[str, Any]
BLACK_BOX = "Black box (linear probe)"
LINEAR_HEAD: Changes = {"knots": 2}
NO_LEAKAGE: Changes = {"leakage_weight": 0}
UNGUARDED: Changes = {"edit_share": 0, "rounded_share": 0, "dead_zone": 0}
NO_REGIONS: Changes = {"scoring": "linear"}
PLAN_SCORES: Changes = {"scoring": "transport"}
CLASSICAL: Changes = {"cost": "cosine", "balanced": True, "lambda_bg": 0}
LABEL_FREE: Changes = {"model_labels": True, "soft_labels": 1, **UNGUARDED}
AS_PRINTED: Changes = {
    **LINEAR_HEAD,
    **NO_LEAKAGE,
    **UNGUARDED,
    **{"layer_norm": True, "conditioned": True, "top_regions": 3, "inverse_ot_loss": "printed"},
    **dict.fromkeys(("concept_weight", "grounding_weight", "stray_weight", "transport_weight"), 0),
}


@dataclass(frozen=True)
class Study:
    title: str
    metrics: tuple[str, ...]
    variants: dict[str, Changes]
    needs_regions: bool = True


QUALITY = ("top1", "concept_auroc", "pointing", "top1_all_true")
STUDIES = {
    "ladder": Study(
        "The OTF-CBM ladder",
        QUALITY,
        {
            "Vanilla CBM": NO_REGIONS,
            "Classical OT": PLAN_SCORES | CLASSICAL,
            "Vision-language OT": PLAN_SCORES | {"cost": "cosine"},
            "With the inverse-OT cost": PLAN_SCORES,
            "With the flow": {},
        },
    ),
    "costs": Study(
        "Transport costs",
        ("tre", "plan_pointing"),
        {"Squared Euclidean": {"cost": "euclidean"}, "Cosine": {"cost": "cosine"}, "Learned": {}},
    ),
    "flows": Study(
        "Flow settings",
        ("vmse", "mcr", "npe"),
        {
            "Static OT alignment": CLASSICAL | {"flow_weight": 0},
            "OT flow matching": CLASSICAL,
            "Inverse OT, balanced flow matching": {"balanced": True, "lambda_bg": 0},
            "Inverse OT, unbalanced flow matching": {},
        },
    ),
    "faithful": Study(
        "The f-CBM comparison",
        ("top1", "concept_rmse", "ctl", "icl"),
        {
            BLACK_BOX: NO_REGIONS,
            "Independent CBM": NO_REGIONS | LINEAR_HEAD | NO_LEAKAGE | {"independent": True},
            "Label-free CBM": NO_REGIONS | LINEAR_HEAD | NO_LEAKAGE | LABEL_FREE,
            "Linear head": NO_REGIONS | LINEAR_HEAD | NO_LEAKAGE,
            "Linear head, leakage loss": NO_REGIONS | LINEAR_HEAD,
            "KAN head": NO_REGIONS | NO_LEAKAGE,
            "KAN head, leakage loss": NO_REGIONS,
        },
        needs_regions=False,
    ),
    "recipe": Study(
        "The recipe",
        (*QUALITY, "ctl"),
        {
            "The paper's model as printed": AS_PRINTED,
            "No grading": {"grading_weight": 0},
            "No leakage loss": NO_LEAKAGE,
            "No dead zone": {"dead_zone": 0},
            "A dead zone of 0.03": {"dead_zone": 0.03},
            "The full recipe": {},
        },
    ),
    "annotations": Study(
        "With annotations hidden",
        QUALITY,
        {
            "No locations": {"locations": "none"},
            "Model-labelled locations": {"locations": "model"},
            "Model-labelled concepts and locations": {"model_labels": True, "locations": "model"},
        },
    ),
}


def ablate(
    dataset: Dataset, settings: Settings, studies: Sequence[str] = (), track: Track = untracked
) -> Iterator[tuple[Study, dict[str, dict[str, Metric]]]]:
    """Each study with its variants' figures on the test split, as soon as it is finished."""
    if unknown := set(studies) - STUDIES.keys():
        raise InputError(f"There is no study '{min(unknown)}'. Choose from: {', '.join(STUDIES)}.")
    settings = suited(settings, dataset)
    bench = _Bench(prepared(dataset, settings, track), settings, track)
    for name in studies or STUDIES:
        study = STUDIES[name]
        if settings.has_regions or not study.needs_regions:
            results = {
                title: bench.run(title, changes) for title, changes in study.variants.items()
            }
            yield study, results


class _Bench:
    """Trains each distinct variant once, on features that are encoded once."""

    def __init__(self, dataset: Dataset, settings: Settings, track: Track) -> None:
        self.dataset, self.settings, self.track = dataset, settings, track
        self.examples = encode_dataset(dataset, settings, for_training=True, track=track)
        self.unlocated: dict[str, Examples] = {}
        self.results: dict[str, dict[str, Metric]] = {}

    def run(self, title: str, changes: Changes) -> dict[str, Metric]:
        if title == BLACK_BOX:
            return {"top1": black_box_top1(self.examples, self.settings)}
        key = repr(sorted(changes.items()))
        if key not in self.results:
            settings = self.settings.changed(
                {k: v for k, v in changes.items() if k != "model_labels"}
            )
            if model_labels := changes.get("model_labels", False):
                settings = settings.for_model_labels(self.dataset.has_images)
            examples = self._supervision(settings, model_labels)
            model = train_on(examples, settings, track=self.track).model
            # Whatever a variant was trained on, it is judged by the data's own labels.
            found = predict(model.network, self.examples.part("test"))
            self.results[key] = measure(
                model.network.head, found, model.config.concept_keys
            ).metrics
        return self.results[key]

    def _supervision(self, settings: Settings, model_labels: bool) -> Examples:
        examples = self.examples
        if settings.locations != self.settings.locations:
            if settings.locations not in self.unlocated:
                self.unlocated[settings.locations] = encode_dataset(
                    self.dataset.without_locations(), settings, for_training=True, track=self.track
                )
            examples = self.unlocated[settings.locations]
        if model_labels and not self.dataset.model_labelled:
            relabelled = with_model_labels(examples.dataset, settings, self.track)
            return replace(examples, dataset=relabelled)
        return examples
