"""The one telling of a verdict. The admin, the terminal and the pull-request comment only draw it.

The sentences are made afresh from the figures, so that a verdict from an earlier release is told rightly too.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from evalsvc.contract import sentences
from evalsvc.contract.conditions import caution
from evalsvc.contract.control import earlier_versions_in_words
from evalsvc.contract.explanation import Explanation
from evalsvc.contract.findings import UNBOUNDED, Findings, Table, Tone, price, score_interval, shown, task_table
from evalsvc.contract.stored_verdict import ArmErrors, StoredVerdict
from evalsvc.contract.verdict import BrokenInArm, Drift, StageEstimate, in_full_score, interval_in_full_score
from evalsvc.contract.wording import confidence, counted, dollars, p_value, points, probability

DECISION_TONES: dict[str, Tone] = {
    "adopt": "good",
    "reject": "bad",
    "tradeoff": "warn",
    "inconclusive": "open",
    "continue": "open",
}


@dataclass(frozen=True)
class Presentation:
    verdict: StoredVerdict

    @property
    def decision(self) -> str:
        return "void" if self.verdict.void else self.verdict.decision

    @property
    def tone(self) -> Tone:
        return DECISION_TONES.get(self.decision, "open")

    @property
    def withdrawal(self) -> str:
        return "One of its runs is void, so this verdict does not stand." if self.verdict.void else ""

    @property
    def headline(self) -> str:
        verdict = self.verdict
        cost, staged = self.findings.cost, verdict.stage is not None
        return sentences.headline(verdict.decision, verdict.score, cost, verdict.broken, verdict.look, staged)

    @property
    def outlook(self) -> str:
        return sentences.paragraph(
            sentences.outlook(self.verdict), earlier_versions_in_words(self.verdict.earlier_versions)
        )

    @property
    def caution(self) -> str:
        return caution(self.verdict.doubts)

    @property
    def doubts_in_brief(self) -> str:
        """For a list, beside the decision."""
        return "" if self.verdict.void else "; ".join(self.verdict.doubts)

    @property
    def in_a_line(self) -> str:
        """For a history or a message, where nothing else says what was judged."""
        name = self.verdict.candidate_name
        return sentences.paragraph(name and f"“{name}” was judged.", self.headline, self.caution)

    @property
    def estimate(self) -> str:
        row = self.findings.score_row
        return row.change if row.interval == UNBOUNDED else f"{row.change} ({row.interval})"

    @cached_property
    def findings(self) -> Findings:
        verdict = self.verdict
        return Findings(verdict.score, verdict.cost, verdict.scope.left_out if verdict.scope else 0, verdict.void)

    @cached_property
    def explanation(self) -> Explanation:
        verdict = self.verdict
        parts = (verdict.tasks, verdict.metrics, verdict.groups, verdict.fall_links)
        return Explanation(*parts, verdict.score.alpha, verdict.void, verdict.score.full_score_factor)

    @property
    def tasks(self) -> Table:
        return task_table(self.verdict.tasks, self.verdict.score.full_score_factor)

    @property
    def facts(self) -> dict[str, str]:
        verdict, score, broken = self.verdict, self.verdict.score, self.verdict.broken
        others = [
            f"{name} {p_value(test.p_value)}" for name, test in score.tests.items() if test and name != score.test
        ]
        return {
            "Candidate": _arm(verdict.candidate_name, verdict.errors.candidate, broken.candidate if broken else None),
            "Baseline": _arm(verdict.baseline_name, verdict.errors.baseline, broken.baseline if broken else None),
            "Test": score.test + (f" (not deciding: {', '.join(sorted(others))})" if others else ""),
        }

    @property
    def stage(self) -> str:
        look = self.verdict.look
        return f"{look.number} of {look.of}" if look and self.verdict.stage else ""

    @property
    def estimates(self) -> list[StageEstimate]:
        """Of each stage so far, in points of full score."""
        progress, factor = self.verdict.progress, self.verdict.score.full_score_factor
        return [
            replace(
                each,
                difference=in_full_score(each.difference, factor),
                interval=interval_in_full_score(each.interval, factor),
            )
            for each in (progress.stages if progress else ())
        ]

    @property
    def stages(self) -> Table | None:
        if not self.verdict.progress:
            return None
        return Table(
            [">Stage", ">Attempts", ">Difference", ">Interval", ">Level", ">p", ">Needs", ">Cost so far"],
            [
                [
                    str(each.stage),
                    f"{each.attempts:,}",
                    points(each.difference, "+"),
                    score_interval(each.interval),
                    confidence(each.alpha),
                    shown(each.p_value, probability),
                    probability(each.alpha),
                    shown(each.candidate_usd, price),
                ]
                for each in self.estimates
            ],
        )

    @property
    def money(self) -> dict[str, str]:
        """What the candidate has spent on a plan in stages, and what it has saved or may still spend."""
        if not (progress := self.verdict.progress):
            return {}
        spent = shown(progress.spent_usd, price)
        if progress.spent_usd and progress.unpriced_attempts:
            spent = f"over {spent} ({counted(progress.unpriced_attempts, 'attempt')} unpriced)"
        if not progress.remaining_usd or self.verdict.void:
            return {"Spent": spent}
        label = "Left under the cap" if self.decision == "continue" else "Saved by stopping"
        return {"Spent": spent, label: f"about {dollars(progress.remaining_usd)}"}


@dataclass(frozen=True)
class DriftPresentation:
    drift: Drift
    void: bool = False

    @cached_property
    def findings(self) -> Findings:
        return Findings(self.drift.score, self.drift.cost, void=self.void)

    @property
    def summary(self) -> str:
        return sentences.drift_summary(self.findings.score, self.findings.cost, self.drift.score_drifted)

    @property
    def table(self) -> Table:
        """Without findings, which speak of a change that was meant."""
        return self.findings.table(("Drift", ">Before", ">Now"), with_readings=False)


def _arm(name: str, errors: ArmErrors, broken: BrokenInArm | None) -> str:
    parts = [name]
    if errors.count:
        cost = f", costing {dollars(errors.cost_usd)}" if errors.cost_usd else ""
        parts.append(f"{counted(errors.count, 'error')} ({', '.join(errors.types)}){cost}")
    if broken:
        parts.append(counted(broken.tests, "broken test"))
    return "; ".join(filter(None, parts))
