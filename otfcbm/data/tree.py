"""What a folder holds: its images, and the files that are passed over."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from otfcbm.base.errors import InputError
from otfcbm.data.images import SUFFIXES

SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", ".git")
NEVER_IMAGES = frozenset(
    {".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".xmp", ".yaml", ".toml", ".db", ".ini", ".py"}
)
HIDDEN, OTHER_ENDING, UNOPENED = (
    "that are hidden",
    "without an image's ending",
    "that cannot be opened",
)


@dataclass(eq=False)
class Folder:
    path: Path
    images: list[Path] = field(default_factory=list)  # those directly in it
    folders: list["Folder"] = field(default_factory=list)  # those with an image at any depth
    empty: list[Path] = field(default_factory=list)  # the other folders
    passed_over: list[tuple[str, Path]] = field(default_factory=list)  # why and what, at any depth

    @property
    def name(self) -> str:
        return self.path.name

    def all_images(self) -> list[Path]:
        return sorted(self._walk())

    def _walk(self) -> Iterator[Path]:
        yield from self.images
        for folder in self.folders:
            yield from folder._walk()


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in SYSTEM_FOLDERS


def scan(path: Path) -> Folder:
    """Follows links, except back to a folder that is already being read. Opens no file."""
    try:
        return _scan(path, frozenset())
    except OSError as error:
        raise InputError(f"Cannot read '{path}': {error.strerror}. Check the path.") from error


def _scan(path: Path, above: frozenset[Path]) -> Folder:
    folder, real = Folder(path), path.resolve()
    if real in above:
        return folder
    with os.scandir(path) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        child = path / entry.name
        if entry.name in SYSTEM_FOLDERS or entry.name.startswith("._"):
            continue
        try:
            if entry.is_dir():
                _add_folder(folder, _scan(child, above | {real}))
            else:
                _add_file(folder, child)
        except OSError:
            folder.passed_over.append((UNOPENED, child))
    return folder


def _add_folder(folder: Folder, inner: Folder) -> None:
    has_images = bool(inner.images or inner.folders)
    if is_hidden(inner.name):
        folder.passed_over += [(HIDDEN, inner.path)] * has_images
        return
    folder.passed_over += inner.passed_over
    if has_images:
        folder.folders.append(inner)
    else:
        folder.empty.append(inner.path)


def _add_file(folder: Folder, file: Path) -> None:
    suffix = file.suffix.lower()
    if is_hidden(file.name):
        folder.passed_over += [(HIDDEN, file)] * (suffix in SUFFIXES)
    elif suffix in SUFFIXES:
        folder.images.append(file)
    elif suffix not in NEVER_IMAGES:
        folder.passed_over.append((OTHER_ENDING, file))
