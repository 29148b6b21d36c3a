"""What people call their splits, and the split of data that gives none."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from otfcbm.data.records import Dataset, Record, Split, hold_out

ONE_IN = 5  # The automatic split tests on one example in so many.
FEWEST_TO_TRAIN = 2  # One to fit, and one to calibrate on.
SPLIT_WORDS: dict[Split, str] = {
    "train": "train|training|trainval|trn",
    "validation": "val|valid|validation|validate|validating|dev",
    "test": "test|tests|testing|tst|eval|evaluation|holdout|heldout",
}
FILLER = "(?:data|dataset|set|split|image|img|photo|picture|file|folder|dir|seg)s?"


def split_in(name: str) -> Split | None:
    """The one split that a name mentions, as "pbc_attr_val" does, but also "test tube"."""
    found = {split for word in _words(name) if (split := _split_of_word(word))}
    return found.pop() if len(found) == 1 else None


def split_named(name: str) -> Split | None:
    """The split that a name means, if it says nothing else: "Training Set", "val2017"."""
    others = [word for word in _words(name) if not _split_of_word(word)]
    return split_in(name) if all(re.fullmatch(FILLER, word) for word in others) else None


def is_filler(name: str) -> bool:
    """Whether a name such as "images" says nothing of what it holds."""
    return re.fullmatch(f"(?:{FILLER})+", "".join(_words(name))) is not None


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name)).casefold()
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=hold|held)[-_ ](?=out)", "", spaced))


def _split_of_word(word: str) -> Split | None:
    for split, words in SPLIT_WORDS.items():
        if re.fullmatch(f"(?:{words})(?:{FILLER})?", word):
            return split
    return None


def stable_test_indices(records: Sequence[Record], identities: Sequence[str]) -> set[int]:
    """About a fifth of each class and at least one, chosen by each example's own identity.

    A newcomer can only push an example out of the test split, never into it. The exception is a
    class so small and unlucky that it had to borrow test examples to have any to train on.
    """
    members = defaultdict(list)
    for index, (record, identity) in enumerate(zip(records, identities, strict=True)):
        members[record.label].append((_draw(identity), index))
    chosen: set[int] = set()
    for draws in map(sorted, members.values()):
        wanted = sum(draw < 1 or draw == draws[0][0] for draw, _ in draws)
        spare = max(len(draws) - FEWEST_TO_TRAIN, min(len(draws) - 1, 1))
        chosen.update(index for _, index in draws[: min(wanted, spare)])
    return chosen


def _draw(identity: str) -> float:
    """A fixed number in [0, 5). Of five names that count up together, exactly one is below 1."""
    name = unicodedata.normalize("NFC", identity).casefold()
    block, place = name, 0
    if number := re.search(r"(\d{1,18})\D*$", name[-40:]):
        quotient, place = divmod(int(number[1]), ONE_IN)
        block = f"{name[: -len(number[0])]}\0{quotient}{number[0][len(number[1]) :]}"
    return (_hashed(block) + place) % ONE_IN + _hashed(name) / 2**32


def _hashed(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="backslashreplace")).digest()[:4])


def with_seeded_split(dataset: Dataset) -> Dataset:
    """The automatic split that models of format 1 were trained on. A given split is kept.

    It depends on every record's position, so call it before any record is dropped.
    """
    if not dataset.split_is_automatic:
        return dataset
    held = set(hold_out(dataset.records, 1 / ONE_IN, seed=0)[1])
    records = [
        replace(record, split="test" if index in held else "train")
        for index, record in enumerate(dataset.records)
    ]
    dataset = replace(dataset, records=records)
    return dataset.with_class_means() if dataset.class_concepts_are_means else dataset
