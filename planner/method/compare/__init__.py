"""Two arms in, a verdict out; and what a plan can see before it is run."""

from evalsvc.contract.plans import Power
from evalsvc.contract.verdict import Verdict
from planner.method.compare.arms import Arm, Context, Result
from planner.method.compare.holm import holm
from planner.method.compare.noise import Noise
from planner.method.compare.power import plan_power
from planner.method.compare.reach import can_be_significant
from planner.method.compare.verdict import compare_arms

__all__ = [
    "Arm",
    "Context",
    "Noise",
    "Power",
    "Result",
    "Verdict",
    "can_be_significant",
    "compare_arms",
    "holm",
    "plan_power",
]
