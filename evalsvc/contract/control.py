"""Who is to blame for a finding: the candidate, or the main line on which it was made."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from evalsvc.contract.wording import counted

# stands: the candidate differs from its own base. moved: the base differs from the baseline. open: neither is shown.
Blame: TypeAlias = Literal["stands", "moved", "open"]
Cause: TypeAlias = Literal["environment", "commits", "unknown"]

SHORT_COMMIT = 8
MOST_COMMITS, COMMITS_NAMED = 200, 10  # A move keeps the newest so many, and its sentence names these.


@dataclass(frozen=True)
class Attribution:
    """One finding, shared out. Each `z` is positive in the direction of the finding."""

    of: Literal["score", "cost"]
    is_loss: bool  # The score fell, or the cost rose.
    candidate_z: float  # the candidate against the control
    control_z: float  # the control against the baseline
    outcome: Blame


@dataclass(frozen=True)
class Control:
    """Fresh attempts of the candidate's base. After `moved`, the verdict's figures are against these runs."""

    outcome: Blame
    attributions: tuple[Attribution, ...]
    score: float
    runs: tuple[str, ...] = ()
    commit: str = ""
    baseline: str | None = None  # the id of the baseline that it was held against

    @property
    def shows_a_loss(self) -> bool:
        return any(each.is_loss and each.outcome == "moved" for each in self.attributions)

    @property
    def sentence(self) -> str:
        control = "A control, which is a fresh run of the change's base" + _at(self.commit) + ","
        if self.outcome == "stands":
            return f"{control} shows that the change is the cause."
        if self.outcome == "open":
            return f"{control} does not show that the change is the cause."
        return f"{control} shows that the main line has moved, so the change is judged against the control."


@dataclass(frozen=True)
class Commit:
    """A commit of the main line, with the last verdict on its change if it had one."""

    commit: str
    subject: str = ""
    decision: str | None = None
    comparison: str | None = None


@dataclass(frozen=True)
class Move:
    """Why a control became the baseline."""

    previous: str  # the id of the baseline before
    comparison: str  # the one whose control showed it
    is_loss: bool
    score_difference: float  # in points of full score
    cost_change: float | None
    cause: Cause
    recheck: tuple[str, ...] = ()  # fresh runs of the old baseline's commit
    commits: tuple[Commit, ...] = ()  # between the two, oldest first

    @property
    def explanation(self) -> str:
        if self.cause == "environment":
            return "The old baseline's own code has moved too, so the cause is the provider or the environment."
        named = [f"{each.commit[:SHORT_COMMIT]} ({each.decision or 'not tried'})" for each in self.commits]
        if len(named) > COMMITS_NAMED:
            named[COMMITS_NAMED:] = [f"{len(named) - COMMITS_NAMED} more"]
        between = f": {', '.join(named)}." if named else "."
        if self.cause == "commits":
            return f"The old baseline's commit holds its level, so the cause is in the commits between{between}"
        return f"The cause is not known. It may be the provider, the environment, or the commits between{between}"


@dataclass(frozen=True)
class EarlierVersion:
    """Other code that was tried under the candidate's label."""

    comparison: str
    commit: str
    decision: str


def earlier_versions_in_words(versions: tuple[EarlierVersion, ...]) -> str:
    if not versions:
        return ""
    decisions = [each.decision.replace("continue", "undecided") for each in versions]
    endings = [f"{decisions.count(decision)} {decision}" for decision in dict.fromkeys(decisions)]
    return f"Before this, {counted(len(versions), 'other version')} of the change had a verdict: {', '.join(endings)}."


def _at(commit: str) -> str:
    return f" {commit[:SHORT_COMMIT]}" if commit else ""
