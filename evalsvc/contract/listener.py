from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext


class Listener:
    """Hears what a person might want to know while the client works. This one ignores it all."""

    def note(self, text: str) -> None:
        """A sentence, such as that a request is being retried."""

    def progress(self, doing: str) -> AbstractContextManager[Callable[[float], None]]:
        """Lasts as long as a slow step, and gives a function that takes the share done."""
        return nullcontext(lambda share: None)
