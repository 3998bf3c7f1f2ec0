"""Trying and screening changes from Python."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Unpack

from evalsvc.client import lookup
from evalsvc.client.base import Named, name_of
from evalsvc.client.plans import PlanMethods
from evalsvc.client.runs import RunMethods
from evalsvc.client.tracking import TrackingMethods
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.screen import Screen, ScreenPreview
from evalsvc.refusal import Misuse, did_you_mean
from evalsvc.trying.options import Runs, ScreenOptions, TryOptions, as_list

if TYPE_CHECKING:
    from evalsvc.trying.screening.screening import Screening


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

        _refuse_unknown(options, TryOptions.__annotations__)
        return Evaluation(self, Request.of(command, options)).decide()

    def screen(
        self,
        changes: Sequence[str] = (),
        command: str | None = None,
        *,
        confirm: bool = True,
        **options: Unpack[ScreenOptions],
    ) -> Screen:
        """Does what `evalsvc screen` does. `changes` are branches, commits or patch files.

        >>> client.screen(["shorter-prompt", "retry.patch"], without=["skills/pdf"], max_usd=80)
        """
        return self._screening(changes, command, options).carry_out(confirm=confirm)

    def preview_screen(
        self, changes: Sequence[str] = (), command: str | None = None, **options: Unpack[ScreenOptions]
    ) -> ScreenPreview:
        """Its calls, its price and the effect that it can see. Nothing is run or stored."""
        return self._screening(changes, command, options).preview()

    def get_screen(self, name: Named) -> Screen:
        """By its id, or the newest of that name."""
        return Screen.parse(self._whole("screens", lookup.named(self.api, "screen", name_of(name))))

    def _screening(self, changes: Sequence[str], command: str | None, options: ScreenOptions) -> "Screening":
        from evalsvc.trying.request import Request
        from evalsvc.trying.screening.screening import Screening

        _refuse_unknown(options, ScreenOptions.__annotations__)
        return Screening(self, Request.of(command, options), list(map(str, as_list(changes))))


def _refuse_unknown(given: Collection[str], known: Collection[str]) -> None:
    if unknown := sorted(set(given) - set(known)):
        raise Misuse(f"There is no option {unknown[0]!r}.{did_you_mean(unknown[0], known)}")
