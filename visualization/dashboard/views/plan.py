"""Transport plan: with and without background suppression, solved again as the controls move."""

from typing import NamedTuple

import numpy as np

from otfcbm.model.explanation import Explanation
from otfcbm.model.model import Model
from otfcbm.model.spatial import Plan
from visualization.dashboard.registry import Context, action, general_action, panel, provider
from visualization.dashboard.views.concepts import pick_concept
from visualization.dashboard.views.photo import pick_region
from visualization.dashboard.visit import Visit
from visualization.figures.matrices import (
    basis_weights,
    kept_mass,
    region_matrix,
    strongest_concepts,
)
from visualization.figures.overlays import Frame, data_uri

COLUMNS = 24
BACKGROUND_COLUMNS = 6
PICTURE_SIDE = 300


class Control(NamedTuple):
    name: str
    label: str
    low: float  # The slider's range. A number can be typed beyond it.
    high: float
    step: float


CONTROLS = (
    Control("lambda_bg", "λ_bg, extra cost for background regions", 0, 5, 0.05),
    Control("epsilon", "ε, blur of the plan", 0.02, 1, 0.01),
    Control("tau", "τ, price of dropping mass", 0.1, 10, 0.1),
)


@provider
def unsuppressed(visit: Visit) -> Plan:
    return visit.latest(_without_suppression, visit.base, visit.choices.epsilon, visit.choices.tau)


@provider
def small_frame(visit: Visit) -> Frame:
    return visit.latest(_small_frame, visit.base)


@panel
def solver(
    model: Model, lambda_bg: float | None, epsilon: float | None, tau: float | None
) -> Context:
    chosen = (lambda_bg, epsilon, tau)
    controls = [
        (control, getattr(model.config.architecture, control.name) if value is None else value)
        for control, value in zip(CONTROLS, chosen, strict=True)
    ]
    return {"controls": controls, "is_changed": any(value is not None for value in chosen)}


@panel
def plan(
    base: Explanation, plan: Plan, unsuppressed: Plan, concept: int, small_frame: Frame
) -> Context:
    plans, background = {"suppressed": plan, "unsuppressed": unsuppressed}, base.spatial.background
    # The background's mass goes to concepts that are seldom the strongest, so those are added.
    drawn_in = np.argsort(-unsuppressed.mass[background].sum(0), kind="stable")
    columns = strongest_concepts(
        base, COLUMNS, concept, *drawn_in[:BACKGROUND_COLUMNS].tolist(), named_only=True
    )
    top = max(float(one.mass[:, columns].max()) for one in plans.values())
    most_kept = max(1e-12, *(one.kept.max() for one in plans.values()))
    return {
        "plans": plans,
        "background_shares": {
            key: one.mass[background].sum() / max(1e-300, one.mass.sum())
            for key, one in plans.items()
        },
        "pictures": {
            key: data_uri(small_frame.with_mass(one.kept / most_kept, smooth=False))
            for key, one in plans.items()
        },
        "plots": {
            **{k: region_matrix(base, one.mass, columns, top, "mass") for k, one in plans.items()},
            "kept": kept_mass(base, plan, unsuppressed),
            "bases": basis_weights(base),
        },
    }


@action
def pick_cell(visit: Visit, region: int, concept: int) -> None:
    pick_concept(visit, concept)
    pick_region(visit, region)


@general_action
def reset_solver(visit: Visit) -> None:
    visit.choices.lambda_bg = visit.choices.epsilon = visit.choices.tau = None


def _without_suppression(e: Explanation, epsilon: float | None, tau: float | None) -> Plan:
    return e.solve_plan(0, epsilon, tau)


def _small_frame(e: Explanation) -> Frame:
    return Frame.of(e, PICTURE_SIDE)
