"""Change a photo's colours: colour concepts should follow, and only those of the painted part."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from otfcbm.analysis.deletion import region_pixels
from otfcbm.data.paint import PAINTS, greyed, repainted
from otfcbm.data.records import PRESENT
from otfcbm.evaluation.intervals import mean, proportion
from otfcbm.evaluation.trial import InapplicableError, Trial
from otfcbm.features.colour_words import ColourPhrase, colour_phrase
from otfcbm.method.colour_names import VIVID
from otfcbm.model.config import Metric
from otfcbm.model.explanation import Explanation

BROAD_PARTS = (
    "breast",
    "wing",
    "crown",
    "belly",
)  # Where the data has these, only they are painted.
LACKS_BELOW = 0.15
DISTANT_FROM = 0.35  # of the box's side
FEWEST_PIXELS = 50


@dataclass(frozen=True)
class _Job:
    mask: np.ndarray
    paint: str
    colours: list[int]  # the painted part's concepts
    distant: list[int]  # colour concepts of parts that are far from the paint


def repaint_metrics(trial: Trial) -> dict[str, Metric]:
    """One part a photo gets a colour that its class lacks there; two in three are vivid."""
    phrases, results = _phrases(trial), defaultdict[str, list[float]](list)
    for turn, row in enumerate(trial.rows("Repainting")):
        e, random = trial.explain(row), np.random.default_rng(row)
        kind = "plain" if turn % 3 == 2 else "vivid"
        paints = [paint for paint in PAINTS if (paint in VIVID) == (kind == "vivid")]
        plan = _on_keypoints if trial.records[row].points is not None else _on_heatmap
        if e.image is None or (job := plan(trial, row, e, phrases, paints, random)) is None:
            continue
        painted = trial.model.explain(repainted(e.image, job.mask, job.paint), box=e.box)
        before, after = e.activations >= PRESENT, painted.activations >= PRESENT
        new = [j for j in job.colours if phrases[j].colour == job.paint]
        results[f"new_{kind}"] += after[new].tolist()
        results[f"gone_{kind}"] += [not after[j] for j in job.colours if before[j] and j not in new]
        results["distant"] += (before == after)[job.distant].tolist()
        results["moved"] += np.abs(e.activations - painted.activations)[job.distant].tolist()
    labels = {
        "new_vivid": "Repaint, vivid: new colour seen",
        "gone_vivid": "Repaint, vivid: old colour gone",
        "new_plain": "Repaint, black, white or brown: new colour seen",
        "gone_plain": "Repaint, black, white or brown: old colour gone",
        "distant": "Repaint: distant colours unchanged",
    }
    metrics = {
        f"repaint_{key}": proportion(label, np.array(results[key]))
        for key, label in labels.items()
        if results[key]
    }
    if results["moved"]:
        metrics["repaint_moved"] = mean(
            "Repaint: mean move of distant colours", np.array(results["moved"])
        )
    if not metrics:
        raise InapplicableError("No photo that was tried showed a part with a colour concept.")
    return metrics


def grey_metrics(trial: Trial) -> dict[str, Metric]:
    vivid = [j for j, phrase in _phrases(trial).items() if phrase.colour in VIVID]
    if not vivid:
        raise InapplicableError("No concept names a vivid colour.")
    seen = []
    for row in trial.rows("Grey photos"):
        e = trial.explain(row)
        assert e.image is not None
        seen.append(trial.model.explain(greyed(e.image), box=e.box).activations[vivid].max())
    return {"grey_vivid": proportion("Grey photos with a vivid colour", np.array(seen) >= PRESENT)}


def _phrases(trial: Trial) -> dict[int, ColourPhrase]:
    config = trial.model.config
    phrases = {
        j: phrase
        for j in range(config.wiring.named_count)
        if (phrase := colour_phrase(config.concepts[j]))
        and config.concept_groups[j] not in config.exclusive_groups
    }
    if not phrases:
        raise InapplicableError("No concept names an everyday colour.")
    return phrases


def _on_keypoints(
    trial: Trial,
    row: int,
    e: Explanation,
    phrases: dict[int, ColourPhrase],
    paints: list[str],
    random: np.random.Generator,
) -> _Job | None:
    """The subject's pixels that are nearer to a part's keypoints than to any other."""
    record, concepts, usual = (
        trial.records[row],
        trial.dataset.concepts,
        trial.dataset.class_concepts,
    )
    assert record.points is not None and concepts and usual is not None and e.image is not None
    marked = concepts.parts[:, record.points[:, 0].astype(int)]  # [named, points]
    broad = any(phrase.thing in BROAD_PARTS for phrase in phrases.values())
    options = [
        j
        for j, phrase in phrases.items()
        if phrase.colour in paints and marked[j].any() and usual[record.label, j] < LACKS_BELOW
        if phrase.thing in BROAD_PARTS or not broad
    ]
    if not options:
        return None
    concept, size = random.choice(options), np.array(e.image.shape[1::-1])
    mask, places = trial.model.segment(e.image, box=e.box), record.points[:, 1:] * size
    mask[mask] = marked[concept][KDTree(places).query(np.argwhere(mask)[:, ::-1])[1]]
    if mask.sum() < FEWEST_PIXELS:
        return None
    side = np.sqrt(np.prod(np.subtract(e.spatial.box[2:], e.spatial.box[:2]) * size))
    far = KDTree(np.argwhere(mask)[:, ::-1]).query(places)[0] > DISTANT_FROM * side
    distant = [j for j in phrases if marked[j].any() and far[marked[j]].all()]
    return _Job(mask, phrases[concept].colour, _siblings(phrases, concept), distant)


def _on_heatmap(
    trial: Trial,
    row: int,
    e: Explanation,
    phrases: dict[int, ColourPhrase],
    paints: list[str],
    random: np.random.Generator,
) -> _Job | None:
    """Without keypoints: wherever the model says that a present colour is."""
    if not (present := [j for j in phrases if e.activations[j] >= PRESENT]):
        return None
    siblings = _siblings(phrases, concept := random.choice(present))
    absent = [
        paint
        for paint in paints
        if all(phrases[j].colour != paint for j in siblings if j in present)
    ]
    if not absent:
        return None
    nameable = [paint for paint in absent if any(phrases[j].colour == paint for j in siblings)]
    lit = np.flatnonzero(e.spatial.evidence[:, concept] >= PRESENT / 2)
    mask = np.any([region_pixels(e, region) for region in lit.tolist()], axis=0)
    return _Job(mask, str(random.choice(nameable or absent)), siblings, [])


def _siblings(phrases: dict[int, ColourPhrase], concept: int) -> list[int]:
    return [j for j, phrase in phrases.items() if phrase.thing == phrases[concept].thing]
