from runs.models.experiments import Experiment
from runs.models.runs import Harness, ResultRow, Run, Submission
from runs.models.schedules import Rebaseline, Schedule
from runs.models.screens import Screen, ScreenSubmission
from runs.models.trying import Charge, Claim
from runs.models.verdicts import Baseline, Comparison

__all__ = [
    "Baseline",
    "Charge",
    "Claim",
    "Comparison",
    "Experiment",
    "Harness",
    "Rebaseline",
    "ResultRow",
    "Run",
    "Schedule",
    "Screen",
    "ScreenSubmission",
    "Submission",
]
