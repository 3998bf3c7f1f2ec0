"""The user's saved tokens, each with the one address that it is sent to."""

import json
import os
import tempfile
from pathlib import Path

import platformdirs

from evalsvc.refusal import Misuse


def logins_file() -> Path:
    return platformdirs.user_config_path("evalsvc") / "logins.json"


def saved_logins() -> dict[str, str]:
    """The token of each address. The last is the current one."""
    try:
        return dict(json.loads(logins_file().read_text()))
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError) as error:
        raise Misuse(f"{logins_file()} is damaged. Delete it, and run `evalsvc login`.") from error


def save_login(address: str, token: str) -> None:
    path, others = logins_file(), {each: saved for each, saved in saved_logins().items() if each != address}
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path.parent / ".gitignore").write_text("*\n")  # Many people keep their settings in a repository.
    descriptor, draft = tempfile.mkstemp(dir=path.parent)  # Only this user can read it.
    with os.fdopen(descriptor, "w") as file:
        json.dump(others | {address: token}, file)
    Path(draft).replace(path)
