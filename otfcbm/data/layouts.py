"""Telling which folders of a tree are classes, and which are splits."""

from typing import NamedTuple

from otfcbm.base.errors import InputError
from otfcbm.data.records import Split
from otfcbm.data.splits import is_filler, split_in, split_named
from otfcbm.data.text import folded, some_of
from otfcbm.data.tree import Folder


class Source(NamedTuple):
    """A folder whose images, at any depth, are of one class and one split."""

    folder: Folder
    class_folder: Folder
    parent: Folder  # of the class folder
    split: Split


def class_sources(root: Folder) -> list[Source]:
    """Reads CLASS/, SPLIT/CLASS/ and CLASS/SPLIT/, inside any number of wrapping folders."""
    while len(root.folders) == 1 and _is_wrapper(root.folders[0]):
        root = root.folders[0]
    if _has_splits_inside_classes(root):
        return _class_then_split(root)
    splits = _split_folders(root)
    if any(_class_parent(folder, set()) for folder in splits):
        return _split_then_class(root, splits)
    if len(set(splits.values())) > 1 and len(splits) < len(root.folders):
        raise _two_readings(
            root, f"the classes {_names(root.folders)}", f"the splits {_names(list(splits))}"
        )
    if len(splits) == len(root.folders):
        raise _no_classes(root.folders or [root])
    if shared := _shared_subfolders(root.folders):
        raise _two_readings(
            root,
            f"the classes {_names(root.folders)}",
            f"the classes {some_of(shared, 5)}, divided among those folders",
        )
    return [Source(folder, folder, root, "train") for folder in root.folders]


def _is_wrapper(folder: Folder) -> bool:
    return bool(folder.folders) and not split_named(folder.name)


def _split_folders(root: Folder) -> dict[Folder, Split]:
    """Names such as "cats_train" count beside another split, unless they look like classes."""
    mentioned = {folder: split for folder in root.folders if (split := split_in(folder.name))}
    several = len(set(mentioned.values())) > 1
    return {
        folder: split
        for folder, split in mentioned.items()
        if split_named(folder.name)
        or (several and (folder.folders or len(mentioned) == len(root.folders)))
    }


def _class_parent(split: Folder, known_classes: set[str]) -> Folder | None:
    """Where a split keeps its class folders: "seg_train/seg_train" and "train/images" occur."""
    while len(split.folders) == 1 and folded(split.folders[0].name) not in known_classes:
        inner = split.folders[0]
        says_nothing = is_filler(inner.name) or split_named(inner.name) or inner.name == split.name
        if not says_nothing and (inner.images or len(inner.folders) < 2):
            break
        split = inner
    return split if split.folders else None


def _split_then_class(root: Folder, splits: dict[Folder, Split]) -> list[Source]:
    sources: list[Source] = []
    for folder, split in sorted(splits.items(), key=lambda pair: pair[1] != "train"):
        parent = _class_parent(folder, {folded(source.folder.name) for source in sources})
        if parent is not None:
            sources += [Source(inner, inner, parent, split) for inner in parent.folders]
        elif split == "train":
            raise _no_classes([folder])
    others = [folder for folder in root.folders if folder not in splits]
    found = {source.split for source in sources}
    if others and (len(set(splits.values())) == 1 or "train" not in found):
        raise _two_readings(
            root,
            f"the classes {_names(root.folders)}",
            f"the split {_names(list(splits))} with the classes "
            f"{_names([source.folder for source in sources])}, and without {_names(others)}",
        )
    return sources


def _has_splits_inside_classes(root: Folder) -> bool:
    if all(split_in(folder.name) for folder in root.folders):
        return False
    inside = [{split_named(inner.name) for inner in folder.folders} for folder in root.folders]
    if any(
        split_named(one.name) and None in found
        for one, found in zip(root.folders, inside, strict=True)
    ):
        return False  # A split with classes in it is the outer level.
    return any(len(found - {None}) > 1 for found in inside) or all(
        found - {None} for found in inside
    )


def _class_then_split(root: Folder) -> list[Source]:
    sources = []
    for folder in root.folders:
        splits = {inner: split for inner in folder.folders if (split := split_named(inner.name))}
        if shared := _shared_subfolders(list(splits)):
            raise _two_readings(
                root,
                f"the classes {_names(root.folders)}",
                f"the data set in '{folder.name}', with the classes {some_of(shared, 5)}",
            )
        sources += [Source(inner, folder, root, split) for inner, split in splits.items()]
        if "train" not in splits.values():  # What is not set aside is for training.
            rest = [inner for inner in folder.folders if inner not in splits]
            sources.append(Source(Folder(folder.path, folder.images, rest), folder, root, "train"))
    return sources


def _shared_subfolders(folders: list[Folder]) -> list[str]:
    """The subfolders that they all have, if those are enough to be classes."""
    if len(folders) < 2 or all(folder.images for folder in folders):
        return []
    shared = set.intersection(*({folded(one.name) for one in folder.folders} for folder in folders))
    return sorted(shared) if len(shared) > 1 else []


def _names(folders: list[Folder]) -> str:
    return some_of(list(dict.fromkeys(folder.name for folder in folders)), 5)


def _no_classes(folders: list[Folder]) -> InputError:
    return InputError(
        f"There are no class folders with images in {some_of([str(one.path) for one in folders])}. "
        f"Use one folder a class, as CLASS/photo.jpg or train/CLASS/photo.jpg."
    )


def _two_readings(root: Folder, first: str, second: str) -> InputError:
    return InputError(
        f"'{root.path}' can be read in two ways: as {first}, or as {second}. Arrange it as "
        f"CLASS/photo.jpg or as train/CLASS/photo.jpg and test/CLASS/photo.jpg, or list the "
        f"photos in a CSV."
    )
