"""Whether a verdict stops a CI job."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import finish, show, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.names import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views import markdown
from evalsvc.cli.views.figures import short
from evalsvc.cli.views.verdicts import show_comparison
from evalsvc.contract.comparison import Comparison
from evalsvc.contract.conditions import ACCEPTABLE, caution
from evalsvc.contract.notice import Notice
from evalsvc.contract.presentation import Presentation
from evalsvc.contract.sentences import loss_left_open, paragraph
from evalsvc.contract.verdict import GATE_WORDS, USUAL_GATE

accept = options.list_option(
    "--accept",
    of=options.Word(ACCEPTABLE),
    metavar="CODE,…",
    help="Compare in spite of a refusal that offers this.",
)
fail_on = options.list_option(
    "--fail-on",
    of=options.Word(GATE_WORDS),
    needs_one=True,
    metavar="WORD,…",
    help=f"Exit with 1 on any of {', '.join(GATE_WORDS)}. The usual gate is {','.join(USUAL_GATE)}.",
)
judging = options.together(
    click.option(
        "--baseline",
        multiple=True,
        type=options.TEXT,
        metavar="RUN",
        help="Compare with this run, not with the current baseline. Repeat to pool.",
    ),
    accept,
    fail_on,
    click.option("--markdown", "as_markdown", is_flag=True, help="Print the verdict as a pull-request comment."),
    options.every_row,
)


@dataclass(frozen=True)
class Gate:
    fail_on: Sequence[str] = ()
    as_markdown: bool = False
    every_row: bool = False

    def __post_init__(self) -> None:
        if self.as_markdown and wants_json():
            raise click.UsageError("--markdown and --json both want standard output. Choose one.")

    def tripped_by(self, comparison: Comparison) -> list[str]:
        score = comparison.score
        holding = {comparison.decision, score.finding, "suspected_loss" if score.suspected_loss else ""}
        return [word for word in dict.fromkeys(self.fail_on) if word in holding]

    def judge(
        self, comparison: Comparison, names: Names, notices: Sequence[Notice] = (), trial: markdown.Trial | None = None
    ) -> None:
        """Prints the verdict, and ends the command if it fails. `notices` are the run's, for the comment."""
        told, outcome = Presentation(comparison), self.outcome(comparison)
        if self.as_markdown:
            terminal.write(markdown.verdict(comparison, names, outcome, notices, trial).encode())
            terminal.note(paragraph(told.withdrawal, told.headline, told.caution))
        else:
            show(comparison, show_comparison, names, self.every_row)
        if comparison.next_step and comparison.next_step.action == "confirm":
            terminal.suggest("To confirm it", f"evalsvc compare RUN --baseline RUN --confirms {short(comparison.id)}")
        if comparison.next_step and comparison.next_step.action == "control" and comparison.decision != "continue":
            terminal.suggest("To learn the cause", f"evalsvc compare {short(comparison.candidate[0])} --control RUN")
        self.conclude(comparison)

    def conclude(self, comparison: Comparison) -> None:
        """Says how the gate went, and ends the command unless it passed."""
        tripped = self.tripped_by(comparison)
        if outcome := self.outcome(comparison):
            is_clear = comparison.decision == "adopt" and not comparison.doubts
            style = "bold red" if tripped else "bold green" if is_clear else "bold"
            terminal.note(Styled(f"{outcome[0]}: ", style), outcome[1])
        if tripped:
            finish(Exit.GATE_FAILED)
        if self.fail_on and comparison.decision == "continue":
            finish(Exit.UNDECIDED)

    def outcome(self, comparison: Comparison) -> tuple[str, str] | None:
        """How the gate went and why, if there is one. A pass never hides a doubt, or the loss that is left open."""
        if tripped := self.tripped_by(comparison):
            return "Gate failed", f"{', '.join(tripped)}."
        if not self.fail_on:
            return None
        if comparison.decision == "continue":
            return "Gate undecided", "add the next results to both runs, and compare again."
        left_open = loss_left_open(comparison.score) if comparison.decision == "inconclusive" else ""
        return "Gate passed", paragraph(f"none of {', '.join(self.fail_on)}.", left_open, caution(comparison.doubts))

    def explain(self, why: str, notices: Sequence[Notice] = ()) -> None:
        """A comment is due even without a verdict, lest an earlier one be taken for this commit's."""
        if self.as_markdown:
            terminal.write(markdown.no_verdict(why, notices).encode())
