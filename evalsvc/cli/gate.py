"""Whether a verdict stops a CI job."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.client import Json
from evalsvc.cli.command import finish, show, wants_json
from evalsvc.cli.exits import Exit
from evalsvc.cli.lookup import Names
from evalsvc.cli.terminal import Styled
from evalsvc.cli.views import markdown
from evalsvc.cli.views.verdicts import show_comparison

DECISIONS = ("adopt", "tradeoff", "reject", "inconclusive", "continue")
SCORE_FINDINGS = ("better", "no_worse", "worse", "unresolved")
WORDS = (*DECISIONS, *SCORE_FINDINGS, "suspected_loss")
ACCEPTABLE = ("task_content_changed", "harness_mismatch", "run_incomplete")

judging = options.together(
    click.option(
        "--baseline",
        multiple=True,
        type=options.TEXT,
        metavar="RUN",
        help="Compare with this run, not with the current baseline. Repeat to pool.",
    ),
    options.list_option(
        "--accept",
        of=options.Word(ACCEPTABLE),
        metavar="CODE,…",
        help=f"Compare in spite of {', '.join(ACCEPTABLE)}.",
    ),
    options.list_option(
        "--fail-on",
        of=options.Word(WORDS),
        needs_one=True,
        metavar="WORD,…",
        help=f"Exit with 1 on any of {', '.join(WORDS)}. The usual gate is reject,worse,suspected_loss.",
    ),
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

    def tripped_by(self, comparison: Json) -> list[str]:
        score = comparison["score"]
        holding = {comparison["decision"], score["finding"], "suspected_loss" if score["suspected_loss"] else ""}
        return [word for word in dict.fromkeys(self.fail_on) if word in holding]

    def judge(self, comparison: Json, names: Names, notices: Sequence[Json] = ()) -> None:
        """Prints the verdict, and ends the command if it fails. `notices` are the run's, for the comment."""
        tripped = self.tripped_by(comparison)
        if self.as_markdown:
            terminal.write(markdown.verdict(comparison, names, self.fail_on, tripped, notices).encode())
            terminal.note(comparison["headline"])
        else:
            show(comparison, show_comparison, names, self.every_row)
        if tripped:
            terminal.note(Styled("Gate failed: ", "bold red"), f"{', '.join(tripped)}.")
            finish(Exit.GATE_FAILED)
        if self.fail_on:
            terminal.note(Styled("Gate passed: ", "bold green"), f"none of {', '.join(self.fail_on)}.")

    def explain(self, why: str, notices: Sequence[Json] = ()) -> None:
        """A comment is due even without a verdict, lest an earlier one be taken for this commit's."""
        if self.as_markdown:
            terminal.write(markdown.no_verdict(why, notices).encode())
