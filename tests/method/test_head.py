import math
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats

from otfcbm.method.interventions import flip_preferring_named, value_of_checking
from otfcbm.method.kan import KanHead, hats
from otfcbm.method.leakage import kde_information, leakage_loss, leakage_weight
from otfcbm.method.readout import Readout


def random_head(seed, concepts=4, classes=3, knots=5):
    torch.manual_seed(seed)
    head = KanHead(concepts, classes, knots).requires_grad_(False)
    head.heights.normal_(), head.bias.normal_(), head.scale.uniform_(0.5, 2)
    return head


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 9), st.lists(st.floats(0, 1), min_size=4, max_size=4))
def test_logits_are_scaled_sums_of_interpolated_curves(seed, knots, values):
    head, grid = random_head(seed, knots=knots), np.linspace(0, 1, knots)
    curves = [
        [np.interp(a, grid, head.heights[i, :, o]) for o in range(3)] for i, a in enumerate(values)
    ]
    expected = head.scale.numpy() * np.array(curves)
    activations = torch.tensor(values)
    np.testing.assert_allclose(head.curves(activations[:, None])[:, 0], expected, atol=1e-4)
    np.testing.assert_allclose(
        head(activations[None])[0], expected.sum(0) + head.bias.numpy(), atol=1e-4
    )


def test_centring_only_applies_the_temperature():
    head, activations = random_head(0), torch.rand(50, 4)
    expected = (head(activations) / 2).softmax(1)
    head.centre(hats(activations, 5).mean(0), temperature=2)
    np.testing.assert_allclose(head(activations).softmax(1), expected, atol=1e-5)
    np.testing.assert_allclose(head.curves(activations.T).mean(1), 0, atol=1e-5)


def test_readout_averages_the_best_regions_of_each_concept_alone():
    readout = Readout(2, top_regions=2, dead_zone=0, coupled=False).requires_grad_(False)
    scores = torch.tensor([[[1.0, 0], [3, 0], [-9, 0]]])
    assert readout(scores).tolist() == [[2, 0]]
    scores[..., 1] = 100
    assert readout(scores)[0, 0] == 2


def two_class_head():
    head = KanHead(3, 2, 2).requires_grad_(False)
    head.heights[:, 1, 1] = torch.tensor([1.0, 5, 2])
    head.bias[0] = 6
    return head


def test_smallest_flip_takes_the_strongest_edits_and_admits_defeat():
    head = two_class_head()
    assert flip_preferring_named(head, torch.zeros(3), 1, torch.ones(3, 1), 3) == {1: 1, 2: 1}
    assert flip_preferring_named(head, torch.zeros(3), 0, torch.ones(3, 1), 3) == {}
    assert flip_preferring_named(head, torch.zeros(3), 1, torch.full((3, 1), 0.5), 3) is None


def test_a_found_concept_is_edited_only_when_few_named_ones_will_not_do():
    head = KanHead(21, 2, 2).requires_grad_(False)
    head.heights[:, 1, 1] = torch.tensor([1.0] * 20 + [15])
    for lead, expected in ((5.5, (6, False)), (16.5, (3, True))):
        head.bias[0] = lead
        edits = flip_preferring_named(head, torch.zeros(21), 1, torch.ones(21, 1), 20)
        assert (len(edits), 20 in edits) == expected


@pytest.mark.parametrize("seed", range(40))
def test_a_flip_never_takes_more_edits_where_one_or_two_would_do(seed):
    head, start = random_head(seed, concepts=7, classes=6), torch.zeros(7)
    target, ones = int(head(start[None]).argmin()), torch.ones(7, 1)
    edits = flip_preferring_named(head, start, target, ones, 7)
    for size in (1, 2):
        trials = torch.stack([torch.eye(7)[list(c)].sum(0) for c in combinations(range(7), size)])
        if (head(trials).argmax(1) == target).any():
            assert len(edits) <= size
    if edits is not None:
        assert head(torch.eye(7)[list(edits)].sum(0)[None]).argmax() == target


def test_the_concept_worth_checking_is_the_one_that_separates_the_classes():
    shares = torch.tensor([[1.0, 0, 1], [1, 1, 1]])
    assert value_of_checking(two_class_head(), torch.tensor([1, 0.6, 1]), shares).argmax() == 1


@pytest.mark.parametrize("gap", [0, 1, 2, 8])
def test_kde_recovers_the_information_in_two_gaussians(gap):
    def density(x):
        return (stats.norm.pdf(x) + stats.norm.pdf(x, gap)) / 2

    mixture_entropy = integrate.quad(lambda x: -density(x) * np.log(density(x)), -9, 9 + gap)[0]
    torch.manual_seed(0)
    labels = torch.arange(3000) % 2
    estimate = kde_information((torch.randn(3000) + gap * labels)[:, None], labels)
    assert estimate.item() == pytest.approx(mixture_entropy - stats.norm.entropy(), abs=0.03)


def test_a_sample_alone_in_its_class_is_no_evidence_of_leakage():
    assert kde_information(torch.rand(20, 1), torch.arange(20)).item() == 0


def test_leakage_loss_sees_the_class_in_an_activations_fine_detail():
    labels = torch.arange(4).repeat(16)
    concept = (labels >= 2).float()[:, None]
    leaking = (labels / 3)[:, None].requires_grad_()
    assert leakage_loss(concept, concept, labels) == 0
    loss = leakage_loss(leaking, concept, labels)
    loss.backward()
    assert loss > 0.05
    assert leaking.grad.abs().sum() > 0


def test_leakage_weight_rises_on_a_cosine():
    weights = [leakage_weight(x) for x in (0, 0.25, 0.5, 1)]
    assert weights == pytest.approx([0, (1 - math.sqrt(0.5)) / 2, 0.5, 1])
