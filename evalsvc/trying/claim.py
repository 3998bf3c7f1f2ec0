"""A lease on work that several machines could do."""

import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self

from evalsvc.contract.answer import Json
from evalsvc.contract.runs import Role
from evalsvc.refusal import Refusal, Unreachable
from evalsvc.trying.digests import digest
from evalsvc.trying.service import Connection
from evalsvc.trying.setting import Setting

LONGEST_RENEWAL_GAP = 30  # seconds; also how long a command outlives a re-baseline that someone else closed
LONGEST_PAUSE = 2


class Claim:
    """Taken by `renew`. As a context, it is renewed in the background and released at the end, if still open."""

    def __init__(self, api: Connection, taking: str, releasing: str, **fields: str) -> None:
        """Takes the two routes, and their fields."""
        self._api, self._taking, self._releasing, self._fields = api, taking, releasing, fields
        self._seconds = self._good_until = 0.0
        self._refusal: Refusal | None = None
        self._over = threading.Event()
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def renew(self, *, retry: bool = True) -> Json:
        """Without an idempotency key: a repeat is harmless, and a replayed answer would tell of an older lease."""
        asked_at = time.time()  # not the monotonic clock, which stops while a machine sleeps
        response = self._api.request("POST", self._taking, json=self._fields, retry=retry, timeout=LONGEST_RENEWAL_GAP)
        answer = self._api.read(response)
        # By the service's own clock, whose header drops the fraction of a second.
        now = parsedate_to_datetime(date) if (date := response.headers.get("Date")) else datetime.now(UTC)
        self._seconds = max(1, (datetime.fromisoformat(answer["claimed_until"]) - now).total_seconds() - 1)
        self._good_until = asked_at + self._seconds
        return answer

    def check(self) -> None:
        """Raises once another runner may have the work."""
        if self._refusal:
            raise Refusal.conflict("claim_lost", f"The claim was lost, so the command was stopped. {self._refusal}")
        if time.time() > self._good_until:
            raise Unreachable("The claim lapsed before it could be renewed, so the command was stopped.")

    def __enter__(self) -> Self:
        self._renewer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._renewer.join(5)  # or a renewal under way would take the claim again
        with suppress(Refusal):  # it is closed, someone else's, or will lapse
            self._api.request("POST", self._releasing, json=self._fields, retry=False, timeout=10)

    def _keep(self) -> None:
        while not self._over.wait(min(self._seconds / 5, LONGEST_RENEWAL_GAP)):
            try:
                self.renew(retry=False)
            except Unreachable:
                continue
            except Refusal as refusal:
                if refusal.status != 429:
                    self._refusal = refusal
                    return


@contextmanager
def claimed(setting: Setting, candidate: str, role: Role, key: str, is_covered: Callable[[], bool]) -> Iterator[bool]:
    """Waits while somebody else measures it. Gives whether anything is left to do."""
    # After a kill, the same command on the same machine takes its own claim back at once.
    runner, work = digest(socket.gethostname(), setting.folder, candidate), digest(setting.key, role, key)
    claim, pause = Claim(setting.client.api, "claims/", "claims/release/", work=work, runner=runner), 0.0
    while not _takes(claim):
        if not pause:
            setting.note(f"Waiting for another `try`, which measures the {role}.")
        time.sleep(pause := min(2 * pause + 0.1, LONGEST_PAUSE))
        if is_covered():
            yield False
            return
    with claim:
        yield not is_covered()


def _takes(claim: Claim) -> bool:
    try:
        claim.renew()
    except Refusal as refusal:
        if refusal.code != "already_claimed":
            raise
        return False
    return True
