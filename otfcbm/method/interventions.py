"""Which edits would change a decision, and which concepts are worth checking."""

import torch
from torch import Tensor

from otfcbm.method.kan import KanHead

WINNING_MARGIN = 1e-3
FEW_EDITS = 8
MAX_PAIRED = 400

Flip = dict[int, float]


def flip_preferring_named(
    head: KanHead, activations: Tensor, target: int, candidates: Tensor, named: int
) -> Flip | None:
    """Edits to activations [M], from candidate values [M, V], that make the target win.

    Found concepts, which follow the first `named`, are edited only as far as that keeps the edits
    few. None if no edits will do.
    """
    changes = head.curves(candidates) - head.curves(activations[:, None])
    logits, chosen = head(activations[None])[0], None
    for allowed in range(min(FEW_EDITS, len(activations) - named + 1)):
        if (chosen := _search(logits, changes, target, named, allowed, FEW_EDITS)) is not None:
            break
    if chosen is None:
        chosen = _search(logits, changes, target, named, len(activations), len(activations))
    return None if chosen is None else {j: float(candidates[j, v]) for j, v in chosen.items()}


def _search(
    logits: Tensor, changes: Tensor, target: int, named: int, found_allowed: int, most: int
) -> dict[int, int] | None:
    """Each edited concept's option. Greedy, and then made shorter wherever it can be."""
    is_found = torch.arange(len(changes)) >= named
    barred, chosen, now = is_found & (found_allowed == 0), dict[int, int](), logits
    while _margins(now, target) <= WINNING_MARGIN:
        gains = (
            (now + changes).log_softmax(-1)[..., target].masked_fill(barred[:, None], -torch.inf)
        )
        if len(chosen) == most or gains.max() <= now.log_softmax(0)[target]:
            return None
        concept, chosen_option = divmod(int(gains.argmax()), changes.shape[1])
        chosen[concept], barred[concept] = chosen_option, True
        now = now + changes[concept, chosen_option]
        if sum(j >= named for j in chosen) >= found_allowed:
            barred |= is_found
    for concept, option in list(chosen.items()):
        if _margins(now - changes[concept, option], target) > WINNING_MARGIN:
            now = now - changes[concept, chosen.pop(concept)]
    if len(chosen) > 1:
        usable = changes if any(j >= named for j in chosen) else changes[:named]
        shorter = _one_or_two(logits, usable, target, pairs=len(chosen) > 2)
        if shorter and sum(j >= named for j in shorter) <= found_allowed:
            return shorter
    return chosen


def _one_or_two(logits: Tensor, changes: Tensor, target: int, pairs: bool) -> dict[int, int]:
    """The best single edit or pair that wins, which a greedy search can pass by; or none."""
    options, width = changes.flatten(0, 1), changes.shape[1]
    if (alone := _margins(logits + options, target)).max() > WINNING_MARGIN:
        return dict([divmod(int(alone.argmax()), width)])
    leader = int(logits.argmax())
    gains, lead = options[:, target] - options[:, leader], logits[leader] - logits[target]
    # Two edits must at least overtake the present leader, which rules out nearly all.
    hopeful = gains.argsort(descending=True)[:MAX_PAIRED]
    enough = gains[hopeful, None] + gains[hopeful] > lead
    distinct = hopeful[:, None] // width < hopeful // width
    first, second = hopeful[(enough & distinct & pairs).nonzero().T]
    together = _margins(logits + options[first] + options[second], target)
    if not len(together) or together.max() <= WINNING_MARGIN:
        return {}
    return dict(divmod(int(edits[together.argmax()]), width) for edits in (first, second))


def _margins(logits: Tensor, target: int) -> Tensor:
    """[...]: the target's lead over its best rival, for logits [..., C]."""
    rivals = logits.index_fill(-1, torch.tensor([target]), -torch.inf)
    return logits[..., target] - rivals.amax(-1)


def value_of_checking(head: KanHead, activations: Tensor, shares: Tensor) -> Tensor:
    """[M]: the expected rise in the right class's log-probability from verifying each concept.

    The model's own probabilities say which class is right, and shares [C, M] say what checking
    would then find.
    """
    ends = torch.tensor([0.0, 1.0]).expand(len(activations), 2)
    logits = head(activations[None])[0]
    after = (logits + head.curves(ends) - head.curves(activations[:, None])).log_softmax(-1)
    expected = torch.lerp(after[:, 0], after[:, 1], shares.T)
    return (expected - logits.log_softmax(0)) @ logits.softmax(0)
