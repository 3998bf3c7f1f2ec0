"""Reads and checks the operator's settings. A wrong one stops the start, by name."""

import secrets
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock

from evalsvc.limits import Limits

_env = environ.Env()


def text(name: str, default: str = "") -> str:
    """An empty variable counts as unset, since Compose passes unset ones on as empty."""
    return _env.ENVIRON.get(name, "").strip() or default


def words(name: str) -> list[str]:
    return text(name).replace(",", " ").split()


def choice(name: str, *options: str) -> str:
    """The first option is the default."""
    value = text(name, options[0]).lower()
    if value not in options:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(options)}, not {value!r}.")
    return value


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isdecimal() and int(value) > 0):
        raise ImproperlyConfigured(f"{name} must be a positive whole number, not {value!r}.")
    return int(value)


def address(name: str, *schemes: str) -> SplitResult | None:
    if not text(name):
        return None
    url = urlsplit(text(name))
    if url.scheme not in schemes:
        # The value is not echoed: it may hold a password.
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{scheme}://' for scheme in schemes)}.")
    return url


def limits() -> Limits:
    try:
        return Limits.from_environment()
    except ValueError as error:
        raise ImproperlyConfigured(str(error)) from error


def home() -> Path:
    path = Path(text("EVALSVC_HOME", platformdirs.user_data_dir("evalsvc"))).expanduser().absolute()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"EVALSVC_HOME cannot be created at {path}: {error.strerror}.") from error
    return path


def secret_key(home: Path) -> str:
    if given := text("EVALSVC_SECRET_KEY"):
        if len(given) < 50:
            raise ImproperlyConfigured("EVALSVC_SECRET_KEY must be at least 50 characters long.")
        return given
    path = home / "secret-key"
    with FileLock(home / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text().strip()


def database(home: Path) -> dict[str, Any]:
    persistent = {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
    if address("DATABASE_URL", "postgres", "postgresql"):
        config = _env.db_url_config(text("DATABASE_URL"))
        return {**config, **persistent, "OPTIONS": {"connect_timeout": 5, **config.get("OPTIONS", {})}}
    return {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": home / "evalsvc.sqlite3",
        # IMMEDIATE takes the write lock at BEGIN, where a writer can still wait for it instead of failing.
        "OPTIONS": {"transaction_mode": "IMMEDIATE", "timeout": 30, "init_command": "PRAGMA journal_mode=WAL"},
        **persistent,
    }


def email() -> dict[str, Any]:
    if not address("EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl", "filemail", "consolemail"):
        return {}
    return dict(_env.email_url_config(text("EMAIL_URL")))
