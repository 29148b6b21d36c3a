import numpy as np
import pytest
import torch
from sklearn.cluster import KMeans

from otfcbm.data.boxes import WHOLE, crop
from otfcbm.method.colour import patch_colours
from otfcbm.method.kmeans import kmeans
from otfcbm.method.regions import background_prior, find_regions


def inertia(points, labels):
    return sum(
        np.square(points[labels == k] - points[labels == k].mean(0)).sum() for k in set(labels)
    )


@pytest.mark.parametrize("seed", [0, 1])
def test_inertia_on_real_patches_matches_scikit_learn(birds, mallard, seed):
    tokens = birds.encode_pixels(crop(mallard.image, WHOLE, (224, 224))[None]).tokens
    reference = KMeans(16, n_init=10, random_state=0).fit(tokens[0].numpy()).inertia_
    assert inertia(tokens[0].numpy(), kmeans(tokens, 16, seed=seed)[0].numpy()) < 1.03 * reference


def test_labels_do_not_depend_on_the_batch():
    points = torch.randn(3, 50, 8, generator=torch.Generator().manual_seed(0))
    assert torch.equal(kmeans(points, 5)[1], kmeans(points[1:2], 5)[0])


def test_identical_points_leave_no_cluster_empty():
    assert kmeans(torch.ones(1, 20, 4), 16).unique().tolist() == list(range(16))


def test_background_needs_over_70_percent_of_patches_below_the_median():
    labels = torch.arange(3).repeat_interleave(10)[None]
    attention = torch.tensor([[0.0] * 7 + [1] * 3 + [0] * 8 + [1] * 12])
    assert background_prior(labels, attention, 3).tolist() == [[False, True, False]]


def test_regions_are_numbered_by_attention_and_start_with_their_mean_token():
    tokens = torch.eye(2).repeat_interleave(2, 0)[None]
    images, attention = torch.zeros(1, 28, 28, 3), torch.tensor([[0.1, 0.1, 0.4, 0.4]])
    found = find_regions(images, tokens, attention, k=2, coherence=0)
    assert found.labels.tolist() == [[1, 1, 0, 0]]
    assert found.features[0, :, :2].tolist() == [[0, 1], [1, 0]]


def test_colour_histograms_follow_the_patch_grid():
    image = torch.zeros(1, 28, 28, 3)
    image[0, :14, 14:, 0] = 255
    histograms = patch_colours(image, 2)[0]
    np.testing.assert_allclose(histograms.sum(1), 1, atol=1e-5)
    assert [torch.equal(one, histograms[0]) for one in histograms] == [True, False, True, True]
