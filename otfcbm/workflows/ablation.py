"""Both papers' comparisons. Each variant is a change of settings to the same code."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from otfcbm.base.errors import InputError
from otfcbm.base.paths import asset
from otfcbm.base.progress import Track, untracked
from otfcbm.base.settings import NO_REGION_DEFAULTS, Augmentation, Schedule, Settings, read_settings
from otfcbm.data.records import Dataset
from otfcbm.evaluation.metrics import measure
from otfcbm.evaluation.predictions import predict
from otfcbm.evaluation.sight import sight_metrics
from otfcbm.features.encoding import Extractor, cached_encoder, encode_dataset
from otfcbm.features.examples import Examples
from otfcbm.features.model_labels import with_model_labels
from otfcbm.method.wiring import Wiring
from otfcbm.model.config import Metric
from otfcbm.workflows.preparation import Material, material_for, prepared, suited
from otfcbm.workflows.retraining import black_box_top1
from otfcbm.workflows.train import train_on

Changes = dict[str, Any]
BLACK_BOX = "Black box (linear probe)"
LINEAR_HEAD: Changes = {"knots": 2}
NO_LEAKAGE: Changes = {"leakage_weight": 0}
UNGUARDED: Changes = {"edit_share": 0, "rounded_share": 0, "dead_zone": 0}
# Every variant trains for as many epochs as the others.
NO_REGIONS: Changes = {"scoring": "linear"} | {
    key: value for key, value in NO_REGION_DEFAULTS.items() if key != "epochs"
}
# The papers' own steps are compared without the parts, which would do most of the work for all.
REGIONS_ONLY: Changes = {"part_maps": False}
PLAN_SCORES: Changes = {"scoring": "transport", **REGIONS_ONLY}
CLASSICAL: Changes = {"cost": "cosine", "balanced": True, "lambda_bg": 0}
LABEL_FREE: Changes = {"model_labels": True, "soft_labels": 1, **UNGUARDED}
# The paper's model and losses, on the data's own encoders and schedule.
SCALE = {
    "image_encoder",
    "text_encoder",
    "shared_width",
    "adapter_width",
    *Schedule.model_fields,
    "rate_decay",
    *Augmentation.model_fields,
}
AS_PRINTED: Changes = read_settings(asset("settings", "paper.toml")).model_dump(
    exclude_unset=True, exclude=SCALE
)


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
            "With the flow": REGIONS_ONLY,
            "With parts, pixel colours and found concepts": {},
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
            "CT-CBM": NO_REGIONS | LINEAR_HEAD | NO_LEAKAGE | UNGUARDED | {"residual": True},
            "Linear head": NO_REGIONS | LINEAR_HEAD | NO_LEAKAGE,
            "Linear head, leakage loss": NO_REGIONS | LINEAR_HEAD,
            "KAN head": NO_REGIONS | NO_LEAKAGE,
            "KAN head, leakage loss": NO_REGIONS,
        },
        needs_regions=False,
    ),
    "recipe": Study(
        "The recipe",
        (*QUALITY, "ctl", "same_class", "same_class_colours", "same_class_others"),
        {
            "The paper's model as printed": AS_PRINTED,
            "Trained as one piece, on rounded labels": {"joint": True, "soft_labels": 0},
            "No found concepts": {"found_per_class": 0},
            "With the leakage loss": {"leakage_weight": 0.3},
            "A linear head": LINEAR_HEAD,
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
        self.material = material_for(dataset, settings, track)
        self.results: dict[str, dict[str, Metric]] = {}

    def run(self, title: str, changes: Changes) -> dict[str, Metric]:
        if title == BLACK_BOX:
            return {"top1": black_box_top1(self.material.examples, self.settings)}
        key = repr(sorted(changes.items()))
        if key not in self.results:
            settings = self.settings.changed(
                {k: v for k, v in changes.items() if k != "model_labels"}
            )
            material = self._material(settings, changes.get("model_labels", False))
            model = train_on(material, settings, track=self.track).model
            test = self._test_split(material, settings)
            found = predict(model.network, test)
            metrics = measure(model.network.head, found, model.config.concept_keys).metrics
            self.results[key] = metrics | sight_metrics(test.dataset, test.records, found.named)
        return self.results[key]

    def _material(self, settings: Settings, model_labels: bool) -> Material:
        dataset, material = self.dataset, self.material
        if model_labels and not dataset.model_labelled:
            dataset = with_model_labels(dataset, settings, self.track)
        if settings.locations != self.settings.locations:
            return material_for(dataset.without_locations(), settings, self.track)
        if dataset is not self.dataset:
            material = replace(material, examples=replace(material.examples, dataset=dataset))
        if settings.reads_parts:
            return material
        return Material(material.examples, Wiring.plain(material.wiring.named_count))

    def _test_split(self, material: Material, settings: Settings) -> Examples:
        """Whatever a variant was trained on, it is judged by the data's own labels."""
        if material.examples.table is self.material.examples.table:
            return self.material.examples.part("test")
        tested = replace(self.dataset, records=self.dataset.part("test"))
        extractor = Extractor(cached_encoder(settings), settings.reads_parts, material.part_finder)
        return encode_dataset(tested, settings, extractor, track=self.track)
