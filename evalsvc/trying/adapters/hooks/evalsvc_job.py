"""What the hooks share. They run in the tool's own Python, which may be older and has no evalsvc."""

from __future__ import annotations

import ast
import hashlib
import inspect
import json
import os
import sys
import textwrap
import unicodedata
from collections.abc import Iterable, Mapping
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

JOB = json.loads(Path(os.environ["EVALSVC_JOB"]).read_text())
ATTEMPTS: dict[str, int] | None = JOB["attempts"]  # None asks for the listing.
OUTPUT = Path(JOB["output"])
LONGEST_NAME, DEEPEST = 200, 12
# A checkout lies elsewhere than the work tree, so no name or checksum may hold this path.
ROOT = str(next((each for each in (Path.cwd(), *Path.cwd().parents) if (each / ".git").exists()), Path.cwd()))


def answer(**listing: object) -> None:
    Path(JOB["listing"]).write_text(json.dumps(listing))


def leave_no_bytecode() -> None:
    """Once the tool is loaded. A repository that does not ignore `__pycache__` would soon have it committed."""
    sys.dont_write_bytecode = True


def name_of(text: object) -> str:
    """As the service would store it."""
    name = "".join(each if each.isprintable() else " " for each in str(text).replace(f"{ROOT}/", ""))
    name = unicodedata.normalize("NFC", name).strip()
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 9]} {checksum(name)[:8]}"


def checksum(*parts: object) -> str:
    return hashlib.sha256(json.dumps(_content(parts, DEEPEST)).encode()).hexdigest()[:16]


def source_of(function: Any) -> list[str]:
    """Without comments, indentation and decorators. Those list the other cases of a parametrised test."""
    try:
        text = textwrap.dedent(inspect.getsource(inspect.unwrap(function)))
        start = ast.parse(text).body[0].lineno - 1
    except (OSError, TypeError, SyntaxError):
        return []
    lines = map(str.strip, text.splitlines()[start:])
    return [line for line in lines if line and not line.startswith("#")]


def _content(value: Any, depth: int) -> Any:
    """The same in every process, checkout and version of Python. A live object counts by its class alone."""

    def each_of(values: Iterable[Any]) -> list[Any]:
        return [_content(each, depth - 1) for each in values] if depth else []

    if value is None or isinstance(value, (bool, int, float)):
        return value
    if isinstance(value, (str, PurePath, Enum, bytes)):
        return str(value.value if isinstance(value, Enum) else value).replace(ROOT, "").replace("\r\n", "\n")
    if isinstance(value, (list, tuple)):
        return each_of(value)
    if isinstance(value, (Mapping, set, frozenset)):
        return sorted(each_of(value.items() if isinstance(value, Mapping) else value), key=json.dumps)
    fields = getattr(value, "__dataclass_fields__", None) or getattr(type(value), "model_fields", None)
    if isinstance(fields, dict) and not isinstance(value, type):
        return each_of((name, getattr(value, name)) for name in fields)
    return getattr(value, "__name__", type(value).__name__)
