"""Finding concepts by the words that people type."""

from otfcbm.data.text import folded
from otfcbm.model.model import Model

SAME_WORDS = (
    ("grey", "gray"),
    ("colour", "color"),
    ("bill", "beak"),
    ("fibre", "fiber"),
    ("centre", "center"),
    ("aluminium", "aluminum"),
    ("tyre", "tire"),
)


def matching_concepts(model: Model, search: str) -> frozenset[int]:
    """Those whose name, group or kind holds every typed word, or its start, in any spelling."""
    words = folded(search).split()
    kinds = ["" if is_named else "found" for is_named in model.named]
    texts = map("{} {} {}".format, model.concepts, model.config.concept_groups, kinds)
    return frozenset(
        j for j, text in enumerate(map(_in_all_spellings, texts)) if all(w in text for w in words)
    )


def _in_all_spellings(text: str) -> str:
    text = folded(text)
    others = [
        text.replace(word, other)
        for same in SAME_WORDS
        for word in same
        if word in text
        for other in same
    ]
    return " ".join([text, *others])
