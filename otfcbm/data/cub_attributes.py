"""What CUB-200-2011's attribute names mean: a name for people, a group, and body parts."""

from collections.abc import Sequence

import numpy as np

from otfcbm.data.records import Concepts

EYES, WINGS = ("left eye", "right eye"), ("left wing", "right wing")
KEYPOINTS_OF = {
    "bill": ("beak",),
    "wing": WINGS,
    "eye": EYES,
    "leg": ("left leg", "right leg"),
    "upper tail": ("tail",),
    "under tail": ("tail",),
    "upperparts": ("back", "nape", *WINGS),
    "underparts": ("belly", "breast"),
    "head": ("beak", "crown", "forehead", "nape", "throat", *EYES),
}
IRREGULAR_NAMES = {
    "has_bill_shape::curved_(up_or_down)": "curved bill",
    "has_bill_shape::hooked_seabird": "hooked seabird bill",
    "has_bill_shape::dagger": "dagger-shaped bill",
    "has_bill_shape::needle": "needle-shaped bill",
    "has_bill_shape::cone": "cone-shaped bill",
    "has_bill_length::about_the_same_as_head": "bill as long as head",
    "has_bill_length::longer_than_head": "bill longer than head",
    "has_bill_length::shorter_than_head": "bill shorter than head",
    "has_head_pattern::malar": "malar stripe",
    "has_head_pattern::unique_pattern": "unique head pattern",
    "has_head_pattern::eyebrow": "eyebrow stripe",
    "has_head_pattern::eyering": "eye ring",
    "has_head_pattern::eyeline": "eye line",
    "has_shape::upright-perching_water-like": "upright waterbird shape",
    "has_shape::chicken-like-marsh": "marsh-hen shape",
}


def cub_concepts(keys: Sequence[str], keypoints: Sequence[str]) -> Concepts:
    """From keys such as "has_wing_color::blue", and the names of the 15 keypoints."""
    names, groups, parts = [], [], []
    for key in keys:
        group, value = key.removeprefix("has_").replace("_", " ").split("::")
        part, _, aspect = group.rpartition(" ")
        names.append(IRREGULAR_NAMES.get(key) or _name(part, aspect, value))
        groups.append(group.replace("color", "colour"))
        parts.append([keypoint in KEYPOINTS_OF.get(part, (part,)) for keypoint in keypoints])
    return Concepts(tuple(keys), tuple(names), tuple(groups), np.array(parts))


def _name(part: str, aspect: str, value: str) -> str:
    value = value.replace("colored", "coloured")
    if part == "primary":
        return f"mainly {value}"
    if aspect == "size":
        return value.replace(" (", " size (").replace(" - ", "-")
    if not part:
        return f"{value.replace('ing-like', 'ing').replace('ged-like', 'ged')} shape"
    if aspect == "shape" and part in value:
        return value.replace("-wings", " wings")
    return f"{value} {part}"
