import numpy as np
import pytest
import torch

from otfcbm.data.records import Concepts, Dataset, Record
from otfcbm.evaluation.sight import sight_metrics
from otfcbm.method.likeness import CLEAR_LEAD, Likeness
from otfcbm.training.found import LIFTS, quietest_lift

LABELS = torch.arange(400) % 4
RIGHT = torch.eye(4)[LABELS]


def test_found_concepts_stay_quiet_where_named_ones_suffice():
    assert quietest_lift(5 * RIGHT, RIGHT, LABELS, 0.4) == LIFTS[0]


def test_found_concepts_are_just_loud_enough_to_overrule_mistakes():
    named = 5 * RIGHT
    named[:80] = 2 * RIGHT[:80].roll(1, 1)
    assert 2 < quietest_lift(named, RIGHT, LABELS, 0.4) < 3


def test_a_likeness_needs_a_lead_and_says_no_more_for_a_large_one():
    likeness = Likeness(4, 1, 3)
    likeness.floor.fill_(-1.5)
    scores = torch.tensor([[-0.1, -2, -2], [-0.5, -0.7, -2], [-0.5, -0.5, -2], [-1.8, -3, -3]])
    wide, narrow, tied, like_none = likeness.leads(scores[:, None])[:, 0, 0].tolist()
    assert wide == narrow == 0
    assert tied == pytest.approx(-CLEAR_LEAD)
    assert like_none < -0.3


def test_recalling_the_class_scores_a_half_and_seeing_scores_one():
    random = np.random.default_rng(0)
    usual = np.array([[0.8, 0.3], [0.2, 0.6]], "f")
    own = (random.random((200, 2)) < usual[np.arange(200) % 2]).astype("f")
    records = [Record(i % 2, concepts=labels) for i, labels in enumerate(own)]
    concepts = Concepts.plain(["spots", "crest"], ["spots", "crest"])
    dataset = Dataset("made-up", records, ("a", "b"), ("a", "b"), concepts, usual)
    recalled, seen = (sight_metrics(dataset, records, x) for x in (usual[np.arange(200) % 2], own))
    assert recalled["same_class"].value == 0.5 < recalled["photo_auroc"].value
    assert seen["same_class"].value == seen["photo_auroc"].value == 1
