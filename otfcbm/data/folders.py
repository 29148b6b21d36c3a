"""Images in class folders, with or without splits."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

from otfcbm.data.classes import Entry, labelled_dataset
from otfcbm.data.layouts import Source, class_sources
from otfcbm.data.records import Dataset, Record
from otfcbm.data.text import folded, some_of
from otfcbm.data.tree import Folder, is_hidden, scan


def image_files(folder: Path) -> list[Path]:
    """The images anywhere under a folder, in a fixed order and without hidden files."""
    return scan(folder).all_images() if folder.is_dir() else []


def subfolders(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_dir() and not is_hidden(path.name))


def read_class_folders(folder: Path) -> Dataset:
    """Every image under the folder becomes a record, or is named in a note."""
    root = scan(folder)
    sources = class_sources(root)
    entries = [
        Entry(key, Record(0, image, split=source.split), _identity(image, source.folder.path))
        for source, key in zip(sources, _class_keys(sources), strict=True)
        for image in source.folder.all_images()
    ]
    dataset = labelled_dataset(folder.resolve().name, entries)
    parents = dict.fromkeys(source.parent for source in sources)
    if empty := [_relative(path, root) for parent in parents for path in parent.empty]:
        dataset = dataset.noted(f"Left out, class folders with no images: {some_of(empty)}.")
    used = {entry.record.image for entry in entries if isinstance(entry.record.image, Path)}
    return dataset.noted(*left_out_notes(root, used, "in no class folder of a split"))


def left_out_notes(root: Folder, used: Collection[Path], reason: str) -> list[str]:
    """Names the images under a folder that are not used, and the files that were passed over."""
    notes = []
    if unused := list(_unused(root, root, used)):
        notes.append(f"Left out, images {reason}: {some_of(unused)}.")
    passed_over = defaultdict(list)
    for why, path in root.passed_over:
        if path not in used:
            passed_over[why].append(_relative(path, root))
    return notes + [
        f"Left out, files {why}: {some_of(names)}." for why, names in passed_over.items()
    ]


def _unused(folder: Folder, root: Folder, used: Collection[Path]) -> Iterator[str]:
    """Many images that are all of a folder's go by its name."""
    images = [image for image in folder.images if image not in used]
    if len(images) == len(folder.images) > 10:
        yield f"{_relative(folder.path, root)}/ ({len(images):,} images)"
    else:
        yield from (_relative(image, root) for image in images)
    for inner in folder.folders:
        yield from _unused(inner, root, used)


def _class_keys(sources: list[Source]) -> list[str]:
    """One spelling a class, the training split's. Folders "A" and "a" side by side are two."""
    names = [unicodedata.normalize("NFC", source.class_folder.name) for source in sources]
    siblings = defaultdict(set)
    for source, name in zip(sources, names, strict=True):
        siblings[source.parent, folded(name)].add(name)
    kept_apart = {fold for (_, fold), spellings in siblings.items() if len(spellings) > 1}
    first: dict[str, str] = {}
    return [
        name if folded(name) in kept_apart else first.setdefault(folded(name), name)
        for name in names
    ]


def _identity(image: Path, folder: Path) -> str:
    return image.relative_to(folder).with_suffix("").as_posix()


def _relative(path: Path, root: Folder) -> str:
    return path.relative_to(root.path).as_posix()
