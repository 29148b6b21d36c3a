"""python -m benchmarks.listings BIRDS NEWS OUT: the CSV files that the f-CBM results start from."""

import csv
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from PIL import Image

from otfcbm.base.settings import Settings
from otfcbm.data.cub import read_cub
from otfcbm.features.crops import crop_of


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_captioned_birds(folder: Path, out: Path) -> None:
    """Each captioned bird, cut to its box, with its first caption; and its species' attributes."""
    birds, rows, labels = read_cub(folder), [], set()
    assert birds.concepts is not None and birds.class_concepts is not None
    for record in birds.records:
        assert isinstance(record.image, Path)
        key = birds.class_keys[record.label]
        captions = folder / "text_c10" / key / f"{record.image.stem}.txt"
        if captions.exists():
            caption = captions.read_text(encoding="utf-8").splitlines()[0]
            name = f"crops/{record.image.stem}.png"
            Image.fromarray(crop_of(record, Settings().side).pixels).save(out / name)
            rows.append((name, caption, key, record.split))
            labels.add(record.label)
    write(out / "captioned-birds.csv", ("image", "text", "label", "split"), rows)
    used = birds.class_concepts[sorted(labels)].max(0) >= 0.5
    names = [name for name, kept in zip(birds.concepts.names, used, strict=True) if kept]
    table = [(birds.class_keys[c], *birds.class_concepts[c, used]) for c in sorted(labels)]
    write(out / "attributes.csv", ("class", *names), table)


def write_news(folder: Path, out: Path) -> None:
    classes = (folder / "classes.txt").read_text(encoding="utf-8").splitlines()
    with (folder / "test.csv").open(encoding="utf-8", newline="") as file:
        rows = [(f"{title}. {text}", classes[int(c) - 1]) for c, title, text in csv.reader(file)]
    write(out / "news.csv", ("text", "label"), rows)


if __name__ == "__main__":
    birds_folder, news_folder, out_folder = map(Path, sys.argv[1:])
    (out_folder / "crops").mkdir(parents=True, exist_ok=True)
    write_captioned_birds(birds_folder, out_folder)
    write_news(news_folder, out_folder)
