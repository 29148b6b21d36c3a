import numpy as np
import pytest
import torch

from otfcbm.method.flow import VelocityField, sample_flow


@pytest.mark.parametrize("condition_width", [0, 5])
def test_alignment_equals_the_literal_formula(condition_width):
    torch.manual_seed(0)
    field = VelocityField(12, 7, condition_width).double().requires_grad_(False)
    for parameter in field.parameters():
        parameter.normal_()
    x, c, condition = (torch.randn(shape).double() for shape in ((3, 4, 12), (6, 12), (3, 5)))
    midpoints = ((x[:, :, None] + c) / 2).flatten(1, 2)
    velocity = field(midpoints, torch.full((3, 24), 0.5).double(), condition).unflatten(1, (4, 6))
    literal = -(velocity - (c - x[:, :, None])).square().sum(-1)
    np.testing.assert_allclose(field.alignment(x, c, condition), literal, rtol=1e-10)


def test_flow_matching_carries_each_region_to_the_concept_that_the_plan_gives_it():
    torch.manual_seed(0)
    field, condition = VelocityField(4, 16), torch.zeros(1, 0)
    x, c = torch.eye(4)[None, :2], torch.eye(4)[2:]
    log_plan = torch.tensor([[[0.0, 0.5], [0.5, 0.0]]]).log()
    optimiser = torch.optim.Adam(field.parameters(), 0.02)
    for _ in range(200):
        optimiser.zero_grad()
        sample_flow(field, x, c, condition, log_plan, 64).squared_error.mean().backward()
        optimiser.step()
    with torch.no_grad():
        np.testing.assert_allclose(field.integrate(x, condition)[-1, 0], c.flip(0), atol=0.1)
        assert field.alignment(x, c, condition)[0].argmax(1).tolist() == [1, 0]
