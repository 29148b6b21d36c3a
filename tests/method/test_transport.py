import math

import numpy as np
import ot
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from otfcbm.method.cost import BASIS_NAMES, Cost, cost_bases
from otfcbm.method.inverse_ot import annotated_plan, plan_divergence
from otfcbm.method.transport import sinkhorn, suppressed_transport


def problem(seed=0, k=6, m=9):
    random = np.random.default_rng(seed)
    return random.uniform(0, 2, (k, m)), random.dirichlet(np.ones(k)), random.dirichlet(np.ones(m))


def ours(cost, mu, nu, epsilon, tau):
    tensors = (torch.tensor(x)[None] for x in (cost, mu, nu))
    return sinkhorn(*tensors, epsilon, tau, max_iterations=20_000, tolerance=1e-10)


def pots(cost, mu, nu, epsilon, tau):
    return ot.unbalanced.sinkhorn_unbalanced(
        mu, nu, cost, epsilon, tau, reg_type="kl", numItermax=100_000, stopThr=1e-14
    )


@pytest.mark.parametrize(("epsilon", "tau"), [(1, 1), (0.1, 1), (0.1, 10), (0.5, 0.1), (0.005, 1)])
def test_plan_matches_pot(epsilon, tau):
    solved = ours(*problem(), epsilon, tau)
    expected = pots(*problem(), epsilon, tau)
    assert solved.converged.all()
    np.testing.assert_allclose(solved.plan[0], expected, atol=1e-8)
    assert solved.dropped_mass.item() == pytest.approx(1 - expected.sum())


def test_balanced_plan_matches_pot():
    cost, mu, nu = problem()
    expected = ot.sinkhorn(mu, nu, cost, 0.1, method="sinkhorn_log", stopThr=1e-13, numItermax=9999)
    np.testing.assert_allclose(ours(cost, mu, nu, 0.1, math.inf).plan[0], expected, atol=1e-8)


def test_zero_masses_send_and_get_nothing():
    cost, mu, nu = problem()
    mu[0] = nu[-1] = 0
    plan = ours(cost, mu, nu, 0.1, 1).plan[0].numpy()
    assert not plan[0].any()
    assert not plan[:, -1].any()
    np.testing.assert_allclose(
        plan[1:, :-1], pots(cost[1:, :-1], mu[1:], nu[:-1], 0.1, 1), atol=1e-8
    )


@pytest.mark.parametrize("lambda_bg", [2, 50])
def test_every_region_in_the_background(lambda_bg):
    cost = problem()[0]
    solved = suppressed_transport(torch.tensor(cost), torch.ones(6, dtype=bool), lambda_bg, 0.1, 1)
    expected = pots(cost + lambda_bg, np.full(6, 1 / 6), np.full(9, 1 / 9), 0.1, 1)
    assert solved.converged
    np.testing.assert_allclose(solved.plan, expected, rtol=1e-3)


def test_larger_lambda_bg_lowers_the_backgrounds_mass():
    cost, background = torch.tensor(problem()[0]), torch.arange(6) < 2
    plans = [suppressed_transport(cost, background, x, 0.1, 1).plan for x in (0, 0.5, 1, 2, 5)]
    masses = np.array([plan[background].sum() for plan in plans])
    assert (np.diff(masses) < 0).all()
    assert masses[-1] < 0.05 * masses[0]


def test_too_few_iterations_are_reported():
    solved = sinkhorn(*(torch.tensor(x)[None] for x in problem()), 0.005, 10, max_iterations=3)
    assert (solved.iterations, solved.converged.item()) == (3, False)


def test_gradient_matches_finite_differences():
    cost, mu, nu = (torch.tensor(x)[None] for x in problem(k=3, m=4))
    assert torch.autograd.gradcheck(
        lambda c: sinkhorn(c, mu, nu, 0.2, 1, max_iterations=30, tolerance=0).plan,
        cost.requires_grad_(),
    )


@settings(max_examples=30, derandomize=True, deadline=None)
@given(
    st.integers(0, 999), st.integers(1, 8), st.integers(1, 8), st.floats(0.02, 2), st.floats(0.1, 9)
)
def test_plans_meet_the_optimality_condition(seed, k, m, epsilon, tau):
    cost, mu, nu = problem(seed, k, m)
    log_plan = ours(cost, mu, nu, epsilon, tau).log_plan[0].numpy()
    rows, columns = np.exp(log_plan).sum(1), np.exp(log_plan).sum(0)
    slope = cost + epsilon * (log_plan - np.log(np.outer(mu, nu)))
    slope += tau * (np.log(rows / mu)[:, None] + np.log(columns / nu))
    np.testing.assert_allclose(slope, 0, atol=1e-6)


def test_cost_bases_match_their_formulas():
    d, cos, dot = math.sqrt(2**2 + 4**2), 0.6, 3
    expected = [1, d, 20, math.log(21), cos, 0.36, 0.4, 0.16, dot, 0, 0, math.exp(-10)]
    expected += [3 * math.exp(-10), 1 / 21, math.exp(-d), math.exp(-2 * d), 4, 4 / 6]
    bases = cost_bases(torch.tensor([[[3.0, 4.0]]]), torch.tensor([[1.0, 0.0]]))
    assert len(BASIS_NAMES) == 18
    np.testing.assert_allclose(bases.flatten(), expected, rtol=1e-5, atol=1e-9)


def test_annotated_plan_shares_mass_equally_among_visible_true_concepts():
    support = torch.tensor([[[1.0, 1, 1, 0], [0, 1, 1, 0]]])
    plan = annotated_plan(support, torch.tensor([[1.0, 1, 0, 1]]))
    assert plan[0].tolist() == [[0.5, 0.25, 0, 0], [0, 0.25, 0, 0]]


def test_inverse_ot_learns_a_cost_that_cosine_gets_backwards():
    c = torch.eye(4)
    x, annotated, cost = -c[None], c[None] / 4, Cost("learned")
    optimiser = torch.optim.Adam(cost.parameters(), 0.05)
    for _ in range(60):
        solved = suppressed_transport(cost(x, c), torch.zeros(1, 4), 0, 0.1, 1, 10)
        optimiser.zero_grad()
        plan_divergence(annotated, solved.log_plan).backward()
        optimiser.step()
    assert solved.plan[0].argmax(0).tolist() == [0, 1, 2, 3]
