"""`evalsvc.toml`: what a repository says about how its changes are tried."""

import json
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

import msgspec

from evalsvc.contract.verdict import GATE_WORDS
from evalsvc.refusal import Misuse, did_you_mean
from evalsvc.trying.adapters import ADAPTERS, Adapter
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.work_tree import CONFIG
from evalsvc.trying.command import Command, shell_line

_Text = Annotated[str, msgspec.Meta(pattern=r"\S")]
_TEXT, _LIST = (_Text, "text in quotes"), (list[_Text], 'a list, such as ["a", "b"]')
# Each key's type, and its name for people.
KEYS: dict[str, tuple[Any, str]] = {
    **dict.fromkeys(["plan", "harness", "configuration", "base", "scorer"], _TEXT),
    **dict.fromkeys(["adapter", "target", "command", "setup"], _TEXT),
    **dict.fromkeys(["fail_on", "share", "paths"], _LIST),
    "args": (list[str], 'a list of text, such as ["--model", "openai/gpt-5"]'),
    "max_usd": (Annotated[float, msgspec.Meta(ge=0)], "a number of 0 or more, without quotes"),
    "timeout": (Annotated[int, msgspec.Meta(ge=1)], "a whole number of seconds"),
}
WITH_COMMAS = ("fail_on", "share", "paths")  # They may be written as the flags are.
# What a change is judged by. The rest says how the agent runs, which is part of the change.
OF_THE_GATE = ("plan", "harness", "configuration", "base", "scorer", "max_usd", "fail_on", "paths")


@dataclass(frozen=True)
class Config:
    folder: Path
    values: Mapping[str, Any]

    @classmethod
    def nearest(cls) -> Self | None:
        """In the current folder or above it, within the repository."""
        here = Path.cwd().resolve()
        folders = [here, *here.parents]
        root = next((at for at, each in enumerate(folders) if (each / ".git").exists()), 0)
        found = next((each for each in folders[: root + 1] if (each / CONFIG).is_file()), None)
        return cls(found, parse((found / CONFIG).read_text("utf-8", "replace"), CONFIG)) if found else None

    @classmethod
    def at(cls, git: Git, commit: str) -> Self | None:
        """That commit's own, in Git's folder."""
        if not (blob := git.ask("rev-parse", "--verify", "--quiet", f"{commit}:./{CONFIG}")):
            return None
        return cls(git.folder, parse(git("cat-file", "blob", blob), f"{CONFIG} of the commit {commit[:8]}"))

    def runnable(self, timeout: int | None) -> Command | Adapter | None:
        values = self.values
        if "adapter" in values:
            return ADAPTERS[values["adapter"]](values["target"], tuple(values.get("args", ())), timeout)
        return Command(shell_line(values["command"].strip(), "`command`"), timeout) if "command" in values else None


def parse(text: str, source: str) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    try:
        given = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise Misuse(f"{source} is not valid TOML: {error}.") from error
    values = {}
    try:
        for key, value in given.items():
            values[key] = _checked(key, value)
        key = next((each for each in ("adapter", "target", "args") if each in values), "")
        _check_together(values)
    except ValueError as error:
        line = re.search(rf"""^[ \t\[]*["']?{re.escape(key)}["']?[ \t]*[=.\]]""", text, re.MULTILINE)
        place = f", line {text.count(chr(10), 0, line.start()) + 1}" if line else ""
        raise Misuse(f"{source}{place}: {error}") from None
    return values


def _checked(key: str, value: Any) -> Any:
    """No message repeats a value of an unknown key, which may be a secret."""
    if re.search("token|url|address", key, re.IGNORECASE):
        raise ValueError(f"{key} does not belong in a repository. `evalsvc login` saves the address and the token.")
    if key not in KEYS and isinstance(value, dict):
        raise ValueError(f"there is no table [{key}]. Every key stands at the top of the file.")
    if key not in KEYS:
        raise ValueError(f"there is no key {key}.{did_you_mean(key, KEYS)}")
    if key in WITH_COMMAS and isinstance(value, str):
        value = [each.strip() for each in value.split(",") if each.strip()]
    try:
        value = msgspec.convert(value, KEYS[key][0])
    except msgspec.ValidationError:
        raise ValueError(f"{key} must be {KEYS[key][1]}.") from None
    known = {"fail_on": GATE_WORDS, "adapter": tuple(ADAPTERS)}.get(key)
    for word in ([value] if isinstance(value, str) else value or [""]) if known else ():
        if known and word not in known:
            raise ValueError(f"{key} takes {', '.join(known)}, not {word!r}.{did_you_mean(word, known)}")
    return value


def _check_together(values: Mapping[str, Any]) -> None:
    if "adapter" in values and "command" in values:
        raise ValueError("give adapter or command, not both.")
    if "adapter" in values and "target" not in values:
        raise ValueError("adapter needs a target, the file or folder of the tasks.")
    if "adapter" not in values and values.keys() & {"target", "args"}:
        raise ValueError("target and args go with an adapter.")


def written(key: str, value: Any) -> str:
    """JSON's strings, numbers and lists are TOML's too."""
    return f"{key} = {json.dumps(value, ensure_ascii=False)}"
