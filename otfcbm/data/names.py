"""Looking up a class or concept by whatever its user calls it."""

import difflib
from collections.abc import Sequence
from numbers import Integral

from otfcbm.base.errors import InputError
from otfcbm.data.text import folded

Key = str | int


class Lookup:
    def __init__(self, kind: str, names: Sequence[str], keys: Sequence[str]) -> None:
        self._kind, self._names = kind, names
        # Exact spellings come last, so that they win over ones that only differ in case.
        spellings = ([folded(key) for key in keys], [folded(name) for name in names], names, keys)
        self._indices = {text: index for texts in spellings for index, text in enumerate(texts)}

    def __call__(self, key: Key) -> int:
        """The index of a name, of the data's own key, or of an index."""
        if isinstance(key, Integral) and not isinstance(key, bool):
            if 0 <= key < len(self._names):
                return int(key)
            raise InputError(
                f"There is no {self._kind} number {key}. They go from 0 to {len(self._names) - 1}."
            )
        if isinstance(key, str):
            for spelling in (key, folded(key)):
                if spelling in self._indices:
                    return self._indices[spelling]
        close = difflib.get_close_matches(str(key), self._names, n=1)
        hint = f"Did you mean '{close[0]}'?" if close else "Use one of the model's names."
        raise InputError(f"There is no {self._kind} {key!r}. {hint}")
