"""Tells the files that `try` and its command wrote from the code beside them.

No system says who wrote a file. So an untracked file is taken for an output if it last changed while a `try` ran in
its folder, and was not code when that `try` began. Once somebody edits it at another time, it is code.
"""

import json
import math
import os
import secrets
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

HEARTBEAT_SECONDS, CLOCK_TICK_SECONDS = 0.2, 0.01
LAST_WORDS_SECONDS = 1  # A command outlives a `try` that is killed.
UNUSED_SECONDS = 3600


@dataclass(frozen=True)
class Session:
    """One `try`. Its record's time of change is its end, or while it runs its last heartbeat."""

    record: Path
    start: float
    end: float
    code: Collection[str]  # the untracked files that were code
    streams: Collection[str]  # those to which its own output was redirected

    def wrote(self, name: str, changed_at: float) -> bool:
        return name in self.streams or (name not in self.code and self.start <= changed_at <= self.end)


class Outputs:
    def __init__(self, root: Path, records: Path) -> None:
        self._root, self._records = root, records
        self._record = records / f"{secrets.token_hex(8)}.json"
        self._streams: set[str] = set()
        self._used: set[Path] = set()

    def among(self, untracked: Collection[str]) -> set[str]:
        sessions, streams, found = list(self._sessions()), _stream_files(), set()
        for name in untracked:
            with suppress(FileNotFoundError):
                status = (self._root / name).lstat()
                if (status.st_dev, status.st_ino) in streams:
                    self._streams.add(name)
                if writers := {each.record for each in sessions if each.wrote(name, status.st_ctime)}:
                    self._used |= writers
                    found.add(name)
        return found | self._streams

    @contextmanager
    def session(self, untracked_code: Collection[str]) -> Iterator[None]:
        for old in self._sessions():
            if old.record not in self._used and old.end < time.time() - UNUSED_SECONDS:
                old.record.unlink(missing_ok=True)
        self._records.mkdir(parents=True, exist_ok=True)
        (draft := self._record.with_suffix(".new")).touch()
        # The file system's clock is the one that stamps the files.
        fields = {"start": draft.stat().st_mtime, "code": list(untracked_code), "streams": list(self._streams)}

        def write(*, ended: bool) -> None:
            draft.write_text(json.dumps(fields | {"ended": ended}))
            draft.replace(self._record)

        write(ended=False)
        threading.Thread(target=self._beat, args=[over := threading.Event()], daemon=True).start()
        try:
            yield
        finally:
            over.set()
            with suppress(OSError):  # On a full disk, the last heartbeat stands for the end.
                write(ended=True)
            time.sleep(CLOCK_TICK_SECONDS)  # A file that the caller writes next must be stamped later than the end.

    def _beat(self, over: threading.Event) -> None:
        while not over.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                os.utime(self._record)

    def _sessions(self) -> Iterator[Session]:
        for record in self._records.glob("*.json"):
            with suppress(FileNotFoundError):
                fields = json.loads(record.read_text())
                end = record.stat().st_mtime + (0 if fields["ended"] else LAST_WORDS_SECONDS)
                end = math.inf if record == self._record else end
                yield Session(record, fields["start"], end, set(fields["code"]), set(fields["streams"]))


def _stream_files() -> set[tuple[int, int]]:
    found = set()
    for descriptor in (1, 2):
        with suppress(OSError):
            found.add(((status := os.fstat(descriptor)).st_dev, status.st_ino))
    return found
