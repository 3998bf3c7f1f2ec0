"""A Python function of a task, in place of a command."""

import hashlib
import json
import secrets
import site
import sys
import sysconfig
import time
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property, partial
from inspect import getmodule, isbuiltin, isclass, iscode, isfunction, ismodule
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from evalsvc.refusal import Misuse
from evalsvc.trying.command import Call, Place
from evalsvc.trying.digests import digest


@dataclass(frozen=True)
class Function:
    """`attempt` takes a task's name, and returns a score or a result's fields. An exception is an attempt's error."""

    attempt: Callable[[str], Any]
    is_vouched_for: bool = False  # The user says that it is the unchanged agent, so its name alone identifies it.

    @cached_property
    def identity(self) -> str:
        if self.is_vouched_for:
            return digest(getattr(self.attempt, "__qualname__", type(self.attempt).__qualname__))
        return digest(_state(self.attempt, []))

    def run(self, place: Place, call: Call) -> int:
        with Path(call.values["output"], "results.jsonl").open("w", buffering=1) as file:
            for task in Counter(call.attempts).elements():
                call.check()
                print(json.dumps(self._result(task), default=_number), file=file)
        return 0

    def _result(self, task: str) -> dict[str, Any]:
        started = time.monotonic()
        try:
            outcome = self.attempt(task)
        except Exception as error:  # noqa: BLE001  Whatever the agent raises is that attempt's error.
            outcome = {"error": type(error).__name__}
        if outcome is None:
            raise Misuse(f"The function returned nothing for {task}. Return a score, or a dict of a result's fields.")
        fields = dict(outcome) if isinstance(outcome, Mapping) else {"score": outcome}
        metrics = {"duration_s": time.monotonic() - started, **(fields.get("metrics") or {})}
        return {"finished_at": datetime.now(UTC).isoformat(), **fields, "metrics": metrics, "task": task}


def _number(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else str(value)


def _state(value: Any, within: list[Any]) -> Any:
    """All that a function refers to, since a notebook's is in no file. What cannot be seen into is never the same."""
    if isinstance(value, str | bytes | int | float | Path | None):
        return repr(value)
    if any(value is each for each in within):
        return "itself"
    inner = partial(_state, within=[*within, value])
    if isbuiltin(value) or ((ismodule(value) or isclass(value)) and _is_installed(getmodule(value))):
        return value.__name__
    if isinstance(value, list | tuple):
        return list(map(inner, value))
    if isinstance(value, dict | set | frozenset):
        return sorted(map(digest, map(inner, value.items() if isinstance(value, dict) else value)))
    if isinstance(value, partial):
        return inner((value.func, value.args, value.keywords))
    if iscode(value):
        return [hashlib.sha256(value.co_code).hexdigest(), value.co_names, inner(value.co_consts)]
    if isfunction(value):
        reached = sys.modules | value.__globals__  # It may import a module as it runs.
        used = {name: reached[name] for name in _names(value.__code__) if name in reached}
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        return inner((value.__code__, value.__defaults__, value.__kwdefaults__, cells, used))
    return secrets.token_hex()


def _is_installed(module: ModuleType | None) -> bool:
    """A module of the user's own may have been patched or reloaded."""
    if not module or module.__name__ in sys.builtin_module_names:
        return bool(module)
    places = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    return any(Path(getattr(module, "__file__", None) or "").is_relative_to(place) for place in places)


def _names(code: CodeType) -> set[str]:
    return {*code.co_names, *(name for each in code.co_consts if iscode(each) for name in _names(each))}
