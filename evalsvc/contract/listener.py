from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

STANDARD_ERROR = 2


@dataclass(frozen=True, kw_only=True)
class Standing:
    """How far a `try` has come. The attempts are those that one side has of its stage."""

    step: str
    done: int
    attempts: int
    spent_usd: float
    max_usd: float | None
    estimate: str  # of the last comparison, if there was one


class Listener:
    """Hears what a person might want to know while the client works. This one ignores it all."""

    prints_to = STANDARD_ERROR  # the descriptor for the output of the team's command
    follows_attempts = False  # To tell of each, `try` must keep reading the command's files.

    def note(self, text: str) -> None:
        """A sentence, such as that a request is being retried."""

    def progress(self, doing: str) -> AbstractContextManager[Callable[[float], None]]:
        """Lasts as long as a slow step, and gives a function that takes the share done."""
        return nullcontext(lambda share: None)

    def stands_at(self, standing: Standing) -> None:
        """Called as each call of the team's command begins, and as its results come in."""
