"""Model: the card's figures and curves."""

from otfcbm.model.model import Model
from visualization.dashboard.registry import Context, panel
from visualization.figures.decisions import calibration_curve, intervention_curve


@panel
def card(model: Model) -> Context:
    report, plots = model.config.report, {}
    if report.intervention_curve:
        plots["interventions"] = intervention_curve(report)
    if report.calibration_curve:
        plots["calibration"] = calibration_curve(report)
    return {"config": model.config, "plots": plots}
