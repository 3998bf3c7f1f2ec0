"""Loads Django for the commands that need it."""

import os
import sys
from collections.abc import Sequence

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command, execute_from_command_line
from django.db import OperationalError
from filelock import FileLock

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalsvc.settings")


def load() -> None:
    try:
        django.setup()
    except ImproperlyConfigured as error:
        sys.exit(f"evalsvc: {error}")


def migrate() -> None:
    from django.conf import settings

    # `serve` and `bootstrap` are often started together, and both migrate.
    with FileLock(settings.HOME / "migrate.lock"):
        try:
            call_command("migrate", verbosity=0, interactive=False)
        except OperationalError as error:
            sys.exit(f"evalsvc: cannot use the database: {error}")


def manage(arguments: Sequence[str]) -> None:
    load()
    execute_from_command_line(["evalsvc manage", *arguments])
