from runs.models.runs import Harness, Run, Submission
from runs.models.schedules import Rebaseline, Schedule
from runs.models.verdicts import Baseline, Comparison

__all__ = ["Baseline", "Comparison", "Harness", "Rebaseline", "Run", "Schedule", "Submission"]
