"""Experiments: many candidates in one table."""

from collections.abc import Sequence

from evalsvc.client import lookup
from evalsvc.client.base import Named, name_of, names_of
from evalsvc.client.runs import RunMethods
from evalsvc.contract.answer import Json, Stored
from evalsvc.contract.experiment import Experiment

Arm = Named | Sequence[Named]  # a run, or several that are pooled


class ExperimentMethods(RunMethods):
    def experiment(
        self,
        name: str,
        candidates: Sequence[Arm],
        *,
        baseline: Arm = (),
        no_baseline: bool = False,
        accept: Sequence[str] = (),
        plan: Named | None = None,
        harness: str | None = None,
    ) -> Experiment:
        """Sets the candidates against each other, and against the current baseline or `baseline`."""
        arms = [self._arm(candidate, plan, harness) for candidate in _each(candidates)]
        body: Json = {"name": name, "candidates": arms, "accept": accept, "no_baseline": no_baseline}
        if baseline and arms and arms[0]:
            first = self.api.get(f"runs/{arms[0][0]}/")
            body["baseline"] = self.runs_near(names_of(baseline), plan=first["plan"], harness=first["harness"])
        return Experiment.parse(self.api.post("experiments/", **body))

    def add_candidates(
        self, experiment: Named, candidates: Sequence[Arm] = (), *, accept: Sequence[str] = ()
    ) -> Experiment:
        """Judges the experiment again, with these candidates too. Labels are sought in its plan and harness first."""
        found = self.get_experiment(experiment)
        arms = [self.runs_near(names_of(each), plan=found.plan, harness=found.harness) for each in _each(candidates)]
        return Experiment.parse(self.api.post(f"experiments/{found.id}/candidates/", candidates=arms, accept=accept))

    def get_experiment(self, name: Named) -> Experiment:
        """By its id, or the newest of that name."""
        return Experiment.parse(lookup.named(self.api, "experiment", name_of(name)))


def _each(candidates: Sequence[Arm]) -> Sequence[Arm]:
    """A single label must not be taken for a list of letters."""
    return [candidates] if isinstance(candidates, str | Stored) else candidates
