"""What every client command shares: the connection, `--json`, and one way of failing."""

import io
import os
import re
import sys
from collections.abc import Callable
from typing import Any, NoReturn

import click

from evalsvc.cli import terminal
from evalsvc.cli.exits import Exit
from evalsvc.cli.terminal import Styled
from evalsvc.client import Client, Listener, Misuse, Unreachable
from evalsvc.contract.answer import Answer, Page
from evalsvc.refusal import Refusal

# The service words its ways out for any client. These are the commands that take them.
WAYS_OUT = {
    "no_baseline": {"To see those that exist": "evalsvc list baselines", "To set one": "evalsvc baseline RUN"},
    "run_incomplete": {"To fill a run": "evalsvc submit PATH --into RUN"},
    "result_conflict": {"To void a run": "evalsvc void RUN --reason WHY"},
    "unauthenticated": {"Check EVALSVC_TOKEN if it is set, or else run": "evalsvc login"},
    "too_many_jobs": {"To cancel one": "evalsvc cancel JOB"},
    "unknown_configuration": {"To see them all": "evalsvc list configurations"},
}


class ClientCommand(click.Command):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.params.append(click.Option(["--json", "as_json"], is_flag=True, help="Print the API's object alone."))

    def invoke(self, ctx: click.Context) -> Any:
        ctx.meta["as_json"] = ctx.params.pop("as_json")
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="replace")  # a name that the locale lacks must not lose the answer
        try:
            return self._invoke_reporting(ctx)
        except BrokenPipeError:
            # Python flushes both streams once more as it ends.
            for stream in (sys.stdout, sys.stderr):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
            ctx.exit(Exit.BROKEN_PIPE)

    def _invoke_reporting(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(terminal.plain(error.format_message()), ctx) from error
        except Misuse as error:
            raise click.UsageError(terminal.plain(_with_flags(error.detail, ctx)), ctx) from error
        except (click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get("EVALSVC_TRACEBACK"):
                raise
            if isinstance(error, Refusal) and not isinstance(error, Unreachable) and wants_json():
                terminal.write_json(error.as_json())
            ctx.exit(report(error))


def report(error: Exception) -> Exit:
    """Prints the cause and the way out."""
    match error:
        case Unreachable():
            advice = " Check the address, and that it is being served." if error.code == "unreachable" else ""
            terminal.note(
                Styled("Unreachable: " if advice else f"Failed ({error.code}): ", "bold red"), error.detail, advice
            )
            return Exit.UNREACHABLE
        case Refusal():
            terminal.note(Styled(f"Refused ({error.code}): ", "bold red"), error.detail)
            for title, words in WAYS_OUT.get(error.code, {}).items():
                terminal.suggest(title, words)
            if flags := _flags_named_in(error.detail):
                terminal.suggest("On the command line", ", ".join(flags))
            return Exit.REFUSED
        case OSError():
            place = f"{error.filename}: " if error.filename else ""
            terminal.note(Styled("Error: ", "bold red"), f"{place}{error.strerror or error}.")
            return Exit.USAGE
        case UnicodeEncodeError():
            terminal.note(Styled("Error: ", "bold red"), "An argument is not valid text. Give it in UTF-8.")
            return Exit.USAGE
    detail = (
        f"{type(error).__name__}: {error}. Check that the service is of this release; EVALSVC_TRACEBACK=1 says more."
    )
    terminal.note(Styled("Fault: ", "bold red"), detail)
    return Exit.FAULT


def _with_flags(detail: str, ctx: click.Context) -> str:
    """The client names its arguments, which are flags here."""
    flags = {option.name: option.opts[0] for option in ctx.command.params if isinstance(option, click.Option)}
    return re.sub(r"`(\w+)`", lambda found: flags.get(found[1], found[0]), detail)


def _flags_named_in(detail: str) -> list[str]:
    """This command's flags for the API's fields that a refusal names, but for those given or spelt out."""
    named = set(re.findall(r"(?<=`)\w+(?=`)|\w+_\w+", detail))
    ctx = click.get_current_context()
    return [
        f"{option.opts[0]} {option.metavar or ''}".strip()
        for option in ctx.command.params
        if isinstance(option, click.Option)
        and option.name in named
        and option.opts[0] not in detail
        and ctx.get_parameter_source(option.name) != click.core.ParameterSource.COMMANDLINE
    ]


def command(name: str | None = None) -> Callable[[Callable[..., Any]], ClientCommand]:
    return click.command(name, cls=ClientCommand)


class _Printing(Listener):
    progress = staticmethod(terminal.progress)

    def note(self, text: str) -> None:
        terminal.note(text)


def connect() -> Client:
    return click.get_current_context().with_resource(Client(listener=_Printing()))


def wants_json() -> bool:
    return click.get_current_context().meta["as_json"]


def show(answer: Answer | Page[Any], view: Callable[..., None], *details: Any) -> None:
    if wants_json():
        terminal.write_json(answer.json)
    else:
        view(answer, *details)


def suggest(title: str, words: str) -> None:
    """A next step, for someone who is reading."""
    if not wants_json():
        terminal.suggest(title, words)


def finish(code: Exit) -> NoReturn:
    click.get_current_context().exit(code)
