"""The team's own command: what it is given, and how it is stopped."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from evalsvc.client import Misuse
from evalsvc.contract.plans import Export
from evalsvc.refusal import Refusal, near_spellings

PLACEHOLDERS = {
    "plan": "EVALSVC_PLAN_FILE",
    "output": "EVALSVC_OUTPUT_DIR",
    "plan_name": "EVALSVC_PLAN_NAME",
    "harness": "EVALSVC_HARNESS",
    "configuration": "EVALSVC_CONFIGURATION",
    "stage": "EVALSVC_STAGE",
}
OUTPUT = "output"
GRACE_SECONDS = 10  # for a harness to take its containers down
STANDARD_ERROR = 2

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
class Command:
    line: str  # as `shell_line` gives it
    timeout: int | None
    token: str  # which the command must not see

    def run(
        self,
        folder: Path,
        plan: Export,
        values: Mapping[str, str],
        *,
        check: Callable[[], None] = lambda: None,
        locks: Sequence[int] = (),
    ) -> None:
        """Has the command run `plan` and write to the folder's `OUTPUT`. `values` are the other placeholders'.

        The command, with all that it started, is stopped once `check` raises. The open files `locks` stay open until
        it has ended, even if this process is killed first.
        """
        (folder / plan.filename).write_bytes(plan.content)
        (folder / OUTPUT).mkdir()
        values = {**values, "plan": str(folder / plan.filename), "output": str(folder / OUTPUT)}
        environment = {name: value for name, value in os.environ.items() if self.token not in value}
        environment |= {PLACEHOLDERS[name]: value for name, value in values.items()}
        if code := _watch(self.line, environment, self.timeout, check, locks):
            ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
            raise Refusal.impossible("command_failed", f"The command {ending}. See its output.", exit_code=code)
        if not any((folder / OUTPUT).iterdir()):
            detail = "The command wrote nothing. Have it put its results in {output}."
            raise Refusal.impossible("command_failed", detail, exit_code=0)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    """As on Ctrl-C, the command is stopped and what is held is released. Under nohup, a hang-up stays ignored."""
    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _watch(
    line: str, environment: Mapping[str, str], timeout: int | None, check: Callable[[], None], locks: Sequence[int]
) -> int:
    started = time.monotonic()
    process = subprocess.Popen(
        ["/bin/sh", "-c", line],
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=STANDARD_ERROR,
        start_new_session=True,
    )
    watchdog = subprocess.Popen(
        ["/bin/sh", "-c", _WATCHDOG, str(process.pid)],
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        pass_fds=locks,
        start_new_session=True,
    )
    with watchdog:
        try:
            while process.poll() is None:
                check()
                if timeout and time.monotonic() - started > timeout:
                    detail = f"The command was stopped after {timeout} s. Raise --timeout if it needs longer."
                    raise Refusal.impossible("command_failed", detail)
                time.sleep(0.05)
        finally:
            _stop(process)
            watchdog.kill()
    return process.returncode


def _stop(process: subprocess.Popen[bytes]) -> None:
    """The whole group: the shell may end at once, while the harness below it is still tidying up."""
    deadline = time.monotonic() + GRACE_SECONDS
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.05)
            process.poll()
            os.killpg(process.pid, 0)
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
