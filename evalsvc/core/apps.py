from importlib import import_module

from django.apps import AppConfig


class CoreConfig(AppConfig):
    name = "evalsvc.core"
    verbose_name = "Team"

    def ready(self) -> None:
        # Not in `evalsvc/__init__.py`, which the client commands import too.
        import_module("evalsvc.celery")
