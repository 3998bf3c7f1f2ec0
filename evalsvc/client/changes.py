"""Trying a change from Python."""

from typing import Unpack

from evalsvc.client.plans import PlanMethods
from evalsvc.client.runs import RunMethods
from evalsvc.client.tracking import TrackingMethods
from evalsvc.contract.comparison import Comparison
from evalsvc.refusal import Misuse, did_you_mean
from evalsvc.trying.options import Runs, TryOptions


class ChangeMethods(PlanMethods, RunMethods, TrackingMethods):
    def try_change(self, command: Runs | None = None, **options: Unpack[TryOptions]) -> Comparison | None:
        """Does what `evalsvc try` does in the current folder, and returns the verdict. evalsvc.toml gives the defaults.

        `command` is a line for /bin/sh, or a function that takes a task's name and returns a score, or a dict such as
        `{"score": 1, "cost_usd": 0.4}`. A function cannot run in a checkout, so it needs a `baseline_command` too, or
        a baseline that covers the plan. The result is None if nothing within `paths` has changed. At `max_usd`, it
        raises the `Refusal` over_budget.

        >>> client.try_change(new_agent, baseline_command=old_agent, plan="nightly", harness="ours", max_usd=20)
        """
        from evalsvc.trying.change import Evaluation  # It loads the readers.
        from evalsvc.trying.request import Request

        if unknown := sorted(options.keys() - TryOptions.__annotations__.keys()):
            raise Misuse(f"There is no option {unknown[0]!r}.{did_you_mean(unknown[0], TryOptions.__annotations__)}")
        return Evaluation(self, Request.of(command, options)).decide()
