"""The line that shows how a `try` stands, below whatever its command prints."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn
from rich.table import Column
from rich.text import Text

from evalsvc.cli import terminal
from evalsvc.client import Client
from evalsvc.contract.listener import Listener, Standing
from evalsvc.contract.wording import spent_in_words


class _Display(Listener):
    follows_attempts = True

    def __init__(self, bar: Progress, prints_to: int) -> None:
        self._bar, self.prints_to = bar, prints_to
        self._task = bar.add_task("Starting", total=None, rest="")

    def note(self, text: str) -> None:
        self._bar.console.print(Text(terminal.plain(text)))

    def stands_at(self, standing: Standing) -> None:
        spent = spent_in_words(standing.spent_usd, standing.max_usd) if standing.spent_usd or standing.max_usd else ""
        rest = "".join(f"· {each} " for each in (spent, standing.estimate) if each)
        self._bar.update(
            self._task, description=standing.step, completed=standing.done, total=standing.attempts, rest=rest
        )


@contextmanager
def showing_progress(client: Client) -> Iterator[None]:
    """A log has the same facts as lines, so nothing is drawn unless standard error is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    columns = (
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(6),
        MofNCompleteColumn(),
        TextColumn("{task.fields[rest]}", table_column=Column(no_wrap=True)),
    )
    console = Console(file=sys.stderr, highlight=False)
    # The command's output comes through a pipe, or it would be drawn over.
    reading, writing = os.pipe()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as bar:
        (relay := threading.Thread(target=_relay, args=(reading, console), daemon=True)).start()
        usual, client.api.listener = client.api.listener, _Display(bar, writing)
        try:
            yield
        finally:
            client.api.listener = usual
            os.close(writing)
            relay.join(1)


def _relay(descriptor: int, console: Console) -> None:
    with os.fdopen(descriptor, errors="replace") as lines:
        for line in lines:
            console.print(Text.from_ansi(line.rstrip("\n")), soft_wrap=True)
