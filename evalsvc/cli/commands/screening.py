import shlex
from typing import Any

import click

from evalsvc.cli import options, terminal
from evalsvc.cli.command import command, connect, finish, show, suggest, wants_json
from evalsvc.cli.commands.trying import INTERRUPTED, ending_of, say_spent
from evalsvc.cli.gate import Gate, accept, fail_on
from evalsvc.cli.names import Names
from evalsvc.cli.standing import showing_progress
from evalsvc.cli.views import screens
from evalsvc.client import Client, Misuse, Refusal, Unreachable
from evalsvc.contract.screen import Screen
from evalsvc.trying.command import stopping_on_signals
from evalsvc.trying.request import Request
from evalsvc.trying.screening.screening import Screening


@command()
@click.argument("changes", nargs=-1, type=options.TEXT, metavar="[BRANCH|PATCH]...")
@click.option("--without", multiple=True, type=options.TEXT, metavar="PATH", help="A change that removes this path.")
@click.option(
    "--switch",
    multiple=True,
    type=options.TEXT,
    metavar="NAME",
    help="One that the command makes, if it is in {changes}.",
)
@click.option("--repeat", type=click.IntRange(1), metavar="N", help="Multiplies the pairs.  [default: 1]")
@click.option("--seed", type=click.IntRange(0), metavar="N", help="Another seed is a fresh screen.  [default: 0]")
@click.option("--preview", is_flag=True, help="Give the calls, the price and the effect that it can see.")
@click.option("--confirm/--no-confirm", default=True, help="Go on to a fresh `try` of the bundle, or stop before it.")
@click.option("--markdown", "as_markdown", is_flag=True, help="Print the table to share.")
@click.option("--label", type=options.TEXT, help="What to call the screen.  [default: its first changes]")
@options.measuring
@accept
@fail_on
@options.running
def screen(
    changes: tuple[str, ...], line: str | None, preview: bool, confirm: bool, as_markdown: bool, **flags: Any
) -> None:
    """Judge 2 to 16 changes at once, for about two runs of the plan, and then try the promising ones together.

    A change is a branch, a commit, a patch file, a path to remove or a switch. The switches that are on reach the
    command as {changes} and EVALSVC_CHANGES, joined by commas. The rest is as for `evalsvc try`, whose gate judges
    the bundle. After an interruption, the same command goes on where it was.
    """
    request, client = Request.of(line, flags), connect()
    gate, screening = Gate(request.options.get("fail_on", ()), as_markdown), Screening(client, request, changes)
    if preview:
        return show(screening.preview(), lambda found: terminal.say(found.summary))
    try:
        with stopping_on_signals(), showing_progress(client):
            found = screening.carry_out(confirm=confirm)
    except Misuse:
        raise
    except Refusal as refusal:
        if screening.screen and screening.screen.status == "done" and not isinstance(refusal, Unreachable):
            print_screen(screening.screen, client, as_markdown)
        elif wants_json() and not isinstance(refusal, Unreachable):
            terminal.write_json(refusal.as_json())
        say_spent(screening.spending)
        finish(ending_of(refusal))
    except KeyboardInterrupt:
        terminal.note(INTERRUPTED)
        raise
    say_spent(screening.spending)
    print_screen(found, client, as_markdown)
    if screening.evaluation and screening.evaluation.comparison:
        gate.conclude(screening.evaluation.comparison)
    return None


def print_screen(found: Screen, client: Client, as_markdown: bool) -> None:
    comparison = client.get_comparison(found.comparison) if found.comparison else None
    if as_markdown:
        terminal.write(screens.as_markdown(found, comparison, Names(client).page_of("screen", found.id)).encode())
    else:
        show(found, screens.show_screen, comparison)
    if found.patch:
        suggest("The bundle, from the repository's root", f"git apply {shlex.quote(found.patch)}")
