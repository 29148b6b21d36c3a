"""What about a concept that the model lacks? A phrase's heatmap, which feeds no prediction."""

from functools import lru_cache

import numpy as np

from otfcbm.base.errors import InputError
from otfcbm.data.concept_files import MAX_NAME_LENGTH
from otfcbm.encoders.siglip import PhraseEncoder
from otfcbm.method.wiring import ANYWHERE
from otfcbm.model.explanation import Explanation

_phrase_encoder = lru_cache(maxsize=1)(PhraseEncoder)


def probe(e: Explanation, phrase: str) -> np.ndarray:
    """[K] in 0..1: each region's alignment with the phrase, relative to the best region's.

    A new phrase has no calibration, so this says where it fits best, not whether it is there.
    The text encoder is downloaded on first use.

    Args:
        e: The explanation.
        phrase: What to look for.

    Example:
        probe(e, "webbed feet").argmax()
    """
    layout = e.spatial
    if not isinstance(phrase, str) or not 0 < len(phrase.strip()) <= MAX_NAME_LENGTH:
        raise InputError(f"Type a phrase of 1 to {MAX_NAME_LENGTH} characters.")
    encode = _phrase_encoder(e.model.config.encoder_id("text_encoder"))
    c = layout.grounding.project(encode([phrase.strip()]))
    scores = layout.grounding.field.alignment(layout.x[None], c, layout.condition[None])[0, :, 0]
    scales, parts = e.model.network.readout.log_scale, e.model.config.wiring.parts
    from_regions = [j for j, part in enumerate(parts) if part == ANYWHERE] or slice(len(parts))
    typical_scale = scales[from_regions].median().exp()
    return (typical_scale * (scores - scores.max())).exp().numpy()
