"""The team's own command: what it is given, and how it is stopped."""

import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from evalsvc.contract.listener import STANDARD_ERROR
from evalsvc.refusal import Misuse, Refusal, near_spellings
from evalsvc.trying.digests import digest

PLACEHOLDERS = {
    "plan": "EVALSVC_PLAN_FILE",
    "output": "EVALSVC_OUTPUT_DIR",
    "plan_name": "EVALSVC_PLAN_NAME",
    "harness": "EVALSVC_HARNESS",
    "configuration": "EVALSVC_CONFIGURATION",
    "stage": "EVALSVC_STAGE",
    "role": "EVALSVC_ROLE",
    "changes": "EVALSVC_CHANGES",
}
OUTPUT = "output"
GRACE_SECONDS = 10  # for a harness to take its containers down
# CI kills a cancelled job after 7.5 seconds. The command gets a part of that, and the rest is for sending its results.
HURRIED_GRACE_SECONDS, SECONDS_TO_END = 3.5, 6.5
INTERRUPTED = 130

# Waits for its input to close, which it does even when the runner is killed outright, and then ends the group $0.
_WATCHDOG = f"""
read _; kill -s TERM -- "-$0" || exit
for second in {" ".join("." * GRACE_SECONDS)}; do sleep 1; kill -s 0 -- "-$0" || exit; done
kill -s KILL -- "-$0"
"""


def shell_line(line: str, flag: str = "--command") -> str:
    """Each placeholder becomes a reference to its variable, so the shell never reads a name or a path as code."""
    pieces, quote = [], ""
    tokens = iter(re.findall(r"\$?\{\w+\}|.", line, re.DOTALL))
    for token in tokens:
        name = token[1:-1] if token.startswith("{") else ""
        if token == "\\" and quote != "'":
            token += next(tokens, "")
        elif token in ("'", '"') and quote in ("", token):
            quote = "" if quote else token
        elif name in PLACEHOLDERS:
            around = {"": '"{}"', '"': "{}", "'": "'\"{}\"'"}[quote]
            token = around.format(f"${{{PLACEHOLDERS[name]}}}")
        elif name and not quote and (near := near_spellings(name, PLACEHOLDERS)):
            raise Misuse(f"{flag} has no placeholder {token}. Did you mean {{{near[0]}}}?")
        pieces.append(token)
    return "".join(pieces)


@dataclass(frozen=True)
class Place:
    """Where a command runs."""

    variables: Mapping[str, str]
    folder: Path

    @classmethod
    def here(cls, token: str, folder: Path) -> "Place":
        return cls({name: value for name, value in os.environ.items() if token not in value}, folder)


@dataclass(frozen=True)
class Call:
    """What one call is given. It is stopped once `check` raises."""

    values: Mapping[str, str]  # of the placeholders
    check: Callable[[], None] = lambda: None
    locks: Sequence[int] = ()  # These files stay open until it has ended, even if this process is killed first.
    attempts: Mapping[str, int] = field(default_factory=dict)
    prints_to: int = STANDARD_ERROR


@dataclass(frozen=True)
class Command:
    line: str  # as `shell_line` gives it
    timeout: int | None = None

    @property
    def identity(self) -> str:
        return digest(self.line)

    def run(self, place: Place, call: Call) -> int:
        """Its exit code. Whatever it started ends with it."""
        variables = {**place.variables, **{PLACEHOLDERS[name]: value for name, value in call.values.items()}}
        return _watch(self.line, Place(variables, place.folder), self.timeout, call)


def ending_of(exit_code: int) -> str:
    return f"exited with {exit_code}" if exit_code > 0 else f"was ended by signal {-exit_code}"


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """As on Ctrl-C, the command is stopped and its results are sent. Under nohup, a hang-up stays ignored."""
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    usual = {number: handler for number in stopping if (handler := signal.getsignal(number)) != signal.SIG_IGN}
    # Whatever has not got through by then is on disk, and is sent next time.
    deadline = threading.Timer(SECONDS_TO_END, os._exit, [INTERRUPTED])

    def interrupt(*_: object) -> None:
        if deadline.ident is None:  # A job's runner may send several, and a second must not cut off the sending.
            deadline.start()
            raise KeyboardInterrupt

    for number in usual:
        signal.signal(number, interrupt)
    try:
        yield
    finally:
        deadline.cancel()
        for number, handler in usual.items():
            signal.signal(number, handler)


def _watch(line: str, place: Place, timeout: int | None, call: Call) -> int:
    grace: float = GRACE_SECONDS
    started = time.monotonic()
    process = subprocess.Popen(
        ["/bin/sh", "-c", line],
        cwd=place.folder,
        env=place.variables,
        stdin=subprocess.DEVNULL,
        stdout=call.prints_to,
        stderr=call.prints_to,
        start_new_session=True,
    )
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
        env=place.variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=call.locks,
        start_new_session=True,
    )
    with watchdog:
        try:
            while process.poll() is None:
                call.check()
                if timeout and time.monotonic() - started > timeout:
                    detail = f"The command was stopped after {timeout} s. Raise --timeout if it needs longer."
                    raise Refusal.impossible("command_failed", detail, timeout=timeout)
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.02)
        except KeyboardInterrupt:
            grace = HURRIED_GRACE_SECONDS
            raise
        finally:
            _stop(process, grace)
            watchdog.kill()
    return process.returncode


def _stop(process: subprocess.Popen[bytes], grace: float) -> None:
    """The whole group: the shell may end at once, while the harness below it is still tidying up."""
    deadline = time.monotonic() + grace
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.05)
            process.poll()
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
