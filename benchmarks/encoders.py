"""python -m benchmarks.encoders BIRDS: the same model on other image encoders."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import otfcbm
from otfcbm.data.cub import read_cub
from otfcbm.data.records import Dataset

ENCODERS = (
    "facebook/dinov2-with-registers-base",
    "google/siglip2-base-patch16-224",
    "timm/resnet18.a1_in1k",
)
SPECIES = 10
FIGURES = ("top1", "top1_named", "pointing", "photo_auroc_colours", "photo_auroc_others")


def first_species(birds: Dataset) -> Dataset:
    assert birds.class_concepts is not None
    return replace(
        birds,
        records=[record for record in birds.records if record.label < SPECIES],
        classes=birds.classes[:SPECIES],
        class_keys=birds.class_keys[:SPECIES],
        class_concepts=birds.class_concepts[:SPECIES],
    )


if __name__ == "__main__":
    data = first_species(read_cub(Path(sys.argv[1])))
    for encoder in ENCODERS:
        with tempfile.TemporaryDirectory() as folder:
            model = otfcbm.train(data, Path(folder, "model"), image_encoder=encoder)
        metrics = model.config.report.metrics
        print(f"| `{encoder}` |", " | ".join(metrics[key].text for key in FIGURES), "|", flush=True)
