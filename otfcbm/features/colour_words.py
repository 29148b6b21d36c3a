"""Which concepts name a colour, and of what."""

import re
from typing import NamedTuple

from otfcbm.data.text import folded
from otfcbm.method.colour_names import NAMES

SYNONYMS = {"gray": "grey", "tan": "buff", "beige": "buff", "violet": "purple", "scarlet": "red"}
FILLERS = {"a", "an", "the", "has", "is", "with", "mainly", "mostly", "primary", "overall"}
FILLERS |= {"colour", "color", "coloured", "colored"}
# With these the concept is about a shade or a pattern, which a colour's share cannot tell.
QUALIFIERS = {"light", "pale", "dark", "bright", "deep", "and", "or", "not", "no", "without"}


class ColourPhrase(NamedTuple):
    colour: str
    thing: str  # "" for the subject as a whole


def colour_phrase(name: str) -> ColourPhrase | None:
    """ "Gray wing" gives (grey, wing), "mainly red" (red, ""), and "red and white stripes" None."""
    words = [SYNONYMS.get(word, word) for word in re.findall(r"\w+", folded(name))]
    colours = [word for word in words if word in NAMES]
    if len(colours) != 1 or QUALIFIERS & set(words):
        return None
    return ColourPhrase(colours[0], " ".join(w for w in words if w not in {*FILLERS, *colours}))
