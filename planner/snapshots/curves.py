"""A snapshot's curves, which are fitted once and then stored."""

from planner.method.fit.curve_fit import SnapshotCurves, fit_curves
from planner.method.trials import Trials
from planner.models import CurveFit, Snapshot
from planner.snapshots.reading import load_trials


def curves_of(snapshot: Snapshot, trials: Trials | None = None) -> SnapshotCurves:
    """Fits them if nothing has needed them before. Pass the snapshot's `trials` if they are loaded already."""
    if not (fit := CurveFit.objects.filter(snapshot=snapshot).first()):
        curves = fit_curves(trials or load_trials(snapshot)).stored()
        fit, _ = CurveFit.objects.get_or_create(snapshot=snapshot, defaults={"curves": curves})
    return SnapshotCurves.from_stored(fit.curves)
