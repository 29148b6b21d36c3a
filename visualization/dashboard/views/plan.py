"""Transport plan: with and without background suppression, solved again as the controls move."""

import gradio as gr

from otfcbm.model.explanation import Explanation
from otfcbm.model.spatial import Plan
from visualization.dashboard.registry import Context, action, panel, provider
from visualization.dashboard.views.concepts import pick_concept
from visualization.dashboard.views.photo import pick_region
from visualization.dashboard.visit import Visit
from visualization.figures.matrices import (
    basis_weights,
    kept_mass,
    region_matrix,
    strongest_concepts,
)

COLUMNS = 24
CONTROLS = {
    "lambda_bg": ("λ_bg, extra cost for background regions", 0, 5, 0.05),
    "epsilon": ("ε, blur of the plan", 0.02, 1, 0.01),
    "tau": ("τ, price of dropping mass", 0.1, 10, 0.1),
}


def solver_controls() -> list[gr.Slider]:
    sliders = []
    with gr.Row():
        for name, (label, low, high, step) in CONTROLS.items():
            slider = gr.Slider(
                low, high, step=step, label=label, buttons=[], interactive=True, min_width=300
            )
            # An empty or out-of-range box is half-typed, not a value.
            send = f"v => {{ if (v !== null && v >= {low}) otfcbm.act('choose', '{name}', v); }}"
            slider.input(None, slider, js=send, trigger_mode="multiple")
            sliders.append(slider)
    return sliders


@provider
def unsuppressed(visit: Visit) -> Plan:
    return visit.latest(_without_suppression, visit.base, visit.choices.epsilon, visit.choices.tau)


@panel
def plan(base: Explanation, plan: Plan, unsuppressed: Plan, concept: int) -> Context:
    columns = strongest_concepts(base, COLUMNS, concept)
    top = float(max(plan.mass[:, columns].max(), unsuppressed.mass[:, columns].max()))
    background = base.spatial.background
    return {
        "columns": len(columns),
        "background_mass": [one.mass[background].sum() for one in (plan, unsuppressed)],
        "plots": {
            "suppressed": region_matrix(base, plan.mass, columns, top, "mass"),
            "unsuppressed": region_matrix(base, unsuppressed.mass, columns, top, "mass"),
            "kept": kept_mass(base, plan, unsuppressed),
            "bases": basis_weights(base),
        },
    }


@action
def pick_cell(visit: Visit, region: int, concept: int) -> None:
    pick_concept(visit, concept)
    pick_region(visit, region)


def _without_suppression(e: Explanation, epsilon: float | None, tau: float | None) -> Plan:
    return e.solve_plan(0, epsilon, tau)
