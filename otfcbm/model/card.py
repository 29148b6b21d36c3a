"""The model card, written from a model's config so that the two never disagree."""

import re

from otfcbm.model.config import Config

MAX_NOTES = 40


def model_card(config: Config) -> str:
    design = config.architecture
    encoders = [design.image_encoder] * config.reads_images
    encoders += [design.sentence_encoder] * config.reads_text
    named = config.wiring.named_count
    kind = "concepts grounded in regions" if design.has_regions else "concepts and no regions"
    if found := len(config.concepts) - named:
        kind = f"named and {found} found {kind}"
    labels = (
        "The concept labels are model-labelled: a pretrained model guessed them and no person "
        "checked them, so nothing here says how reliable a concept is."
        if config.model_labelled
        else "The concept labels came with the data."
    )
    lines = [
        f"# {_literal(config.name)}",
        "",
        f"An otfcbm model with {len(config.classes)} classes, {named} {kind}. "
        f"It reads features from {' and '.join(map(_literal, encoders))}. {labels}",
    ]
    if config.credit:
        lines += ["", "## Data and terms", "", _literal(config.credit)]
    if config.report.metrics:
        lines += ["", "## Measured figures", "", f"On {_literal(config.report.data)}.", ""]
        lines += ["| Metric | Value | 95% interval | Examples |", "|---|---|---|---|"]
        lines += [
            f"| {_literal(metric.label)} | {metric.text} | {metric.interval} | {metric.count:,} |"
            for metric in config.report.metrics.values()
        ]
        if config.report.skipped:
            lines.append("")
        lines += [
            f"- {_literal(test)}: skipped. {_literal(why)}"
            for test, why in config.report.skipped.items()
        ]
    if config.command:
        lines += ["", "## Reproducing it", ""]
        lines += [f"    {line}" for line in config.command.splitlines()]
        lines += ["", "`config.json` holds every setting."]
    if config.notes:
        lines += ["", "## Notes", ""]
        lines += [f"- {_literal(note)}" for note in config.notes[:MAX_NOTES]]
        if len(config.notes) > MAX_NOTES:
            lines.append(f"- `config.json` has {len(config.notes) - MAX_NOTES} more.")
    return "\n".join(lines)


def _literal(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|#&~$])", r"\\\1", " ".join(text.split()))
