"""A runner's hold on one re-baseline."""

import os
import secrets
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Self

from evalsvc.client import Client, Refusal, Unreachable
from evalsvc.client.http import PASSING_STATUSES
from evalsvc.contract.runs import Rebaseline

LONGEST_RENEWAL_GAP = 30  # seconds; also how long a command outlives a re-baseline that someone else closed


class Claim:
    """Taken by `renew`. As a context, it is renewed in the background and released at the end, if still open."""

    def __init__(self, client: Client, rebaseline_id: str) -> None:
        self._api = client.api
        self._route = f"rebaselines/{rebaseline_id}"
        # Containers share host names and process ids.
        self._holder = {"runner": f"{socket.gethostname()[:100]}-{os.getpid()}-{secrets.token_hex(8)}"}
        self._seconds = self._good_until = 0.0
        self._refusal: Refusal | None = None
        self._over = threading.Event()
        self._renewer = threading.Thread(target=self._keep, daemon=True)

    def renew(self, *, retry: bool = True) -> Rebaseline:
        """Without an idempotency key: a repeat is harmless, and a replayed answer would tell of an older lease."""
        asked_at = time.time()  # not the monotonic clock, which stops while a machine sleeps
        response = self._api.request(
            "POST", f"{self._route}/claim/", json=self._holder, retry=retry, timeout=LONGEST_RENEWAL_GAP
        )
        rebaseline = Rebaseline.parse(self._api.read(response))
        # By the service's own clock, whose header drops the fraction of a second.
        now = parsedate_to_datetime(date) if (date := response.headers.get("Date")) else datetime.now(UTC)
        self._seconds = max(1, ((rebaseline.claimed_until or now) - now).total_seconds() - 1)
        self._good_until = asked_at + self._seconds
        return rebaseline

    def check(self) -> None:
        """Raises once another runner may have the re-baseline."""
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
            self._api.request("POST", f"{self._route}/release/", json=self._holder, retry=False, timeout=10)

    def _keep(self) -> None:
        while not self._over.wait(min(self._seconds / 5, LONGEST_RENEWAL_GAP)):
            try:
                self.renew(retry=False)
            except Unreachable:
                continue
            except Refusal as refusal:
                if refusal.status not in PASSING_STATUSES:
                    self._refusal = refusal
                    return
