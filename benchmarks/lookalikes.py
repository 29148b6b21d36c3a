"""python -m benchmarks.lookalikes BIRDS: too few words for similar species, and a probe."""

import shutil
import sys
import tempfile
from pathlib import Path

import otfcbm
from otfcbm.data.cub import read_cub
from otfcbm.evaluation.held_out import extractor_of, settings_of
from otfcbm.features.encoding import encode_dataset
from otfcbm.workflows.inputs import dataset_from
from otfcbm.workflows.retraining import black_box_top1

GROUPS = (
    (
        "Acadian Flycatcher",
        "Least Flycatcher",
        "Olive sided Flycatcher",
        "Yellow bellied Flycatcher",
    ),
    ("American Crow", "Fish Crow", "Shiny Cowbird", "Brewer Blackbird"),
)
WORDS = [
    *("black feathers", "glossy feathers", "yellow belly", "grey head", "thick beak"),
    *("slender beak", "long tail", "wing bars", "eye ring", "long legs"),
]

if __name__ == "__main__":
    birds = read_cub(Path(sys.argv[1]))
    for group in GROUPS:
        with tempfile.TemporaryDirectory() as folder:
            data = Path(folder, "data")
            for record in birds.records:
                if (name := birds.classes[record.label]) in group:
                    (data / record.split / name).mkdir(parents=True, exist_ok=True)
                    shutil.copy(str(record.image), data / record.split / name)
            model = otfcbm.train(data, Path(folder, "model"), WORDS)
            settings = settings_of(model)
            examples = encode_dataset(dataset_from(data, WORDS), settings, extractor_of(model))
            probe, metrics = black_box_top1(examples, settings), model.config.report.metrics
        figures = (metrics["top1_named"], metrics["top1"], probe)
        print(f"| {', '.join(group)} | {probe.count} |", " | ".join(m.text for m in figures), "|")
