"""The form that puts the chosen runs into the arms of a comparison."""

from collections.abc import Sequence
from typing import Any

from django import forms

from evalsvc.admin.kit.choices import MOST_CHOICES
from evalsvc.admin.kit.fields import parse_id
from evalsvc.admin.kit.forms import ActForm
from evalsvc.api.comparisons import ComparisonCreateSerializer
from evalsvc.contract.conditions import ACCEPTABLE
from evalsvc.refusal import Refusal
from runs.models import Comparison, Run
from runs.models.standing import current_baseline

ARMS = [("baseline", "Baseline"), ("candidate", "Candidate"), ("neither", "Leave out")]


def accept_field() -> forms.MultipleChoiceField:
    return forms.MultipleChoiceField(
        label="Compare in spite of",
        required=False,
        choices=[(code, code.replace("_", " ").capitalize()) for code in ACCEPTABLE],
        widget=forms.CheckboxSelectMultiple,
        help_text="The verdict then says so.",
    )


class ComparisonForm(ActForm):
    """A field for each run says which arm it is in. `adds_to` in the query names a comparison to continue."""

    serializer_class = ComparisonCreateSerializer
    advanced = ("accept",)

    accept = accept_field()

    def prepare(self) -> None:
        chosen = self.initial["runs"]
        last = chosen[-1]
        current = current_baseline(self.actor, plan=last.plan, harness=last.harness, configuration=last.configuration)
        self.current_runs = list(current.runs.all()) if current else []
        waiting = self.actor.all(Comparison).filter(plan=last.plan, void=False, next_step__action="confirm")
        if choices := list(waiting.filter(pk__lt=chosen[0].pk).values_list("id", "candidate_name")[:MOST_CHOICES]):
            self.fields["confirms"] = forms.ChoiceField(
                choices=[("", "Nothing"), *choices], required=False, help_text="With fresh runs in both arms."
            )
        arms = self._first_arms(chosen)
        self.runs = sorted(arms, key=lambda run: run.pk)
        for run in self.runs:
            # A run that joined after the form was drawn was never shown, so it is in no arm.
            self.fields[str(run.pk)] = forms.ChoiceField(
                label=f"Arm of {run}", choices=ARMS, initial=arms[run], required=run in chosen
            )

    def _first_arms(self, chosen: Sequence[Run]) -> dict[Run, str]:
        if earlier := self._continued(chosen):
            before, after = (getattr(earlier, arm).exclude(status=Run.Status.VOID) for arm in ("baseline", "candidate"))
            own_labels = {run.label for run in before} - {"", *(run.label for run in after)}
            arms = {run: "baseline" if run.label in own_labels else "candidate" for run in chosen}
            return arms | dict.fromkeys(before, "baseline") | dict.fromkeys(after, "candidate")
        first = chosen[0]
        if not self.current_runs and len(chosen) > 1:
            alike = [run for run in chosen if run.label == first.label]
            before = alike if len(alike) < len(chosen) else [first]
        else:
            # A run that is older than the current baseline was ticked to stand in for it.
            newest = max((run.pk for run in self.current_runs), default=None)
            before = [run for run in chosen[:-1] if newest and run.pk <= newest]
        return {run: "baseline" if run in before else "candidate" for run in chosen}

    def _continued(self, chosen: Sequence[Run]) -> Comparison | None:
        """Finds the comparison that the link names, or else the last one of this label with the current baseline."""
        comparisons = self.actor.all(Comparison).only("id")
        if wanted := self.initial.get("adds_to"):
            return self.actor.get(Comparison, parse_id(wanted) or wanted)
        if len(chosen) > 1 or not chosen[0].label:
            return None
        return comparisons.filter(void=False, candidate__label=chosen[0].label, baseline__in=self.current_runs).first()

    @property
    def rows(self) -> list[tuple[Run, forms.BoundField]]:
        return [(run, self[str(run.pk)]) for run in self.runs]

    def request_data(self) -> dict[str, Any]:
        def arm(name: str) -> list[str]:
            return [id for id, value in self.cleaned_data.items() if value == name]

        if not arm("candidate"):
            raise Refusal.malformed("invalid_request", "Put at least one run in the candidate arm.")
        is_current = set(arm("baseline")) in (set(), {str(run.pk) for run in self.current_runs})
        confirms = {"confirms": first} if (first := self.cleaned_data.get("confirms")) else {}
        return confirms | {
            "candidate": arm("candidate"),
            "baseline": None if is_current else arm("baseline"),
            "accept": self.cleaned_data["accept"],
        }
