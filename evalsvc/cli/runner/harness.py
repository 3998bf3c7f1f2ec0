"""The team's own command: what it is given, and how it is stopped."""

import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import click

from evalsvc.refusal import Refusal, near_spellings

PLACEHOLDERS = {
    "plan": "EVALSVC_PLAN_FILE",
    "output": "EVALSVC_OUTPUT_DIR",
    "plan_name": "EVALSVC_PLAN_NAME",
    "harness": "EVALSVC_HARNESS",
    "configuration": "EVALSVC_CONFIGURATION",
}
GRACE_SECONDS = 10  # for a harness to take its containers down
STANDARD_ERROR = 2

# Waits for its input to close, which it does even when the runner is killed outright, and then ends the group $0.
_WATCHDOG = f'read _; kill -s TERM -- "-$0" && sleep {GRACE_SECONDS} && kill -s KILL -- "-$0"'


def shell_line(line: str) -> str:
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
            raise click.UsageError(f"--command has no placeholder {token}. Did you mean {{{near[0]}}}?")
        pieces.append(token)
    return "".join(pieces)


def run_harness(
    line: str, values: Mapping[str, str], *, token: str, timeout: int | None, check: Callable[[], None]
) -> None:
    """`values` are by placeholder. The command, with all that it started, is stopped once `check` raises."""
    environment = {name: value for name, value in os.environ.items() if token not in value}
    environment |= {PLACEHOLDERS[name]: value for name, value in values.items()}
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
    if code := process.returncode:
        ending = f"exited with {code}" if code > 0 else f"was ended by signal {-code}"
        raise Refusal.impossible("command_failed", f"The command {ending}, so nothing was submitted. See its output.")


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
