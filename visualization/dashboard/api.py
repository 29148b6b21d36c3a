"""The HTTP endpoint, for programs."""

from typing import Any

import gradio as gr

from otfcbm.analysis.export import summary
from otfcbm.base.errors import InputError
from otfcbm.data.names import Lookup
from visualization.dashboard.resources import Resources

QUEUE_LENGTH = 16


def add_endpoint(resources: Resources) -> None:
    names = [model.name for model in resources.models]
    find_model = Lookup("model", names, names)

    def explain(
        image: gr.FileData | None = None,
        text: str | None = None,
        box: list[float] | None = None,
        edits: dict[str, float] | None = None,
        model: str | None = None,
    ) -> dict[str, Any]:
        """Explain an image, a text or both. Returns the numbers of the page's JSON export."""
        try:
            chosen = resources.models[find_model(model or 0)]
            path = None if image is None else gr.FileData.model_validate(image).path
            return summary(chosen.explain(path, text=text, box=box).edit(edits or {}), spatial=True)
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from error

    gr.api(explain, api_name="explain", concurrency_limit=1)
