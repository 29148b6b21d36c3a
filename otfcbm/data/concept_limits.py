"""How many concepts there may be, and how long their names."""

from collections.abc import Sequence

from otfcbm.base.errors import InputError

MAX_CONCEPTS = 10_000
MAX_NAME_LENGTH = 200


def check_concepts(keys: Sequence[str], source: str) -> None:
    if not 2 <= len(keys) <= MAX_CONCEPTS:
        raise InputError(f"{source} has {len(keys)} concepts. Give 2 to {MAX_CONCEPTS:,}.")
    if len(longest := max(keys, key=len)) > MAX_NAME_LENGTH:
        raise InputError(
            f"{source} has a concept over the limit of {MAX_NAME_LENGTH} characters: "
            f"'{longest[:40]}...'. Shorten it."
        )
