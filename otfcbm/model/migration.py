"""Configs of earlier formats, as the present one. Their weights load unchanged."""

from typing import Any

from otfcbm.method.wiring import Wiring
from otfcbm.model.config import Report

Content = dict[str, Any]


def migrated(content: Content) -> Content:
    return _from_first(content) if content["format_version"] == 1 else content


def _from_first(content: Content) -> Content:
    """Format 1 read every concept from regions, and trained them together with the head."""
    recipe = {"joint": True, "part_maps": False, "found_per_class": 0} | content.get("recipe", {})
    # Its shares of altered photos were of all photos, each alteration in a copy of its own.
    covered, swapped = (recipe.pop(key, 0) for key in ("occluded_share", "swapped_share"))
    recipe["altered_share"] = min(1, covered + swapped)
    report = Report.model_validate(content.get("report", {}))
    return content | {
        "format_version": 2,
        "architecture": {"eight_bit": False, "adapter_width": 512} | content["architecture"],
        "wiring": Wiring.plain(len(content["concepts"])).model_dump(),
        "recipe": recipe,
        "report": report.against_model_labels() if content["model_labelled"] else report,
    }
