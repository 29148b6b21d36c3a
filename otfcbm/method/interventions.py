"""Which edits would change a decision, and which concepts are worth checking."""

import torch
from torch import Tensor

from otfcbm.method.kan import KanHead

WINNING_MARGIN = 1e-3


def smallest_flip(
    head: KanHead, activations: Tensor, target: int, candidates: Tensor
) -> dict[int, float] | None:
    """Few edits to activations [M], from candidate values [M, V], that make the target win.

    Greedy, then pruned of any edit that is not needed. None if no such edits were found.
    """
    changes = head.curves(candidates) - head.curves(activations[:, None])
    logits = head(activations[None])[0]
    rivals = torch.arange(len(logits)) != target

    def wins(scores: Tensor) -> bool:
        return bool(scores[target] > scores[rivals].max() + WINNING_MARGIN)

    chosen: dict[int, int] = {}
    while not wins(logits):
        gains = (logits + changes).log_softmax(-1)[..., target]
        gains[list(chosen)] = -torch.inf
        if gains.max() <= logits.log_softmax(0)[target]:
            return None
        concept, option = divmod(int(gains.argmax()), candidates.shape[1])
        chosen[concept] = option
        logits = logits + changes[concept, option]
    for concept, option in list(chosen.items()):
        if wins(logits - changes[concept, option]):
            logits = logits - changes[concept, chosen.pop(concept)]
    return {concept: float(candidates[concept, option]) for concept, option in chosen.items()}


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
