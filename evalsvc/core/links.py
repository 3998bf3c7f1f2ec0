"""Whole links to the service's pages, for messages that are read elsewhere."""

from django.conf import settings
from django.urls import reverse

from evalsvc.core.models import Event

# `serve` writes down where it listens, which its workers and `init` cannot know otherwise.
ADDRESS_FILE = "address"
PAGES = {"comparison": "runs_comparison", "baseline": "runs_baseline", "rebaseline": "runs_rebaseline"}


def served_address() -> str:
    path = settings.HOME / ADDRESS_FILE
    return path.read_text() if path.exists() else "http://127.0.0.1:8000"


def public_address() -> str:
    return settings.PUBLIC_URL or served_address()


def link_to(event: Event) -> str:
    """The page of its subject, or else the home page."""
    page = PAGES.get(event.kind.partition(".")[0])
    return public_address() + (
        reverse(f"admin:{page}_change", args=[event.subject]) if page else reverse("admin:index")
    )
