"""Makes the first team of an `evalsvc serve` that runs on this machine, for `evalsvc init`.

It is a program of its own, so that Django's settings stay out of the environment that the team's harness inherits.
"""

import json
import sys

from django.conf import settings
from filelock import FileLock, Timeout

from evalsvc import startup

SERVE_LOCK = "serve.lock"


def first_login(team: str, user: str, wanted_address: str) -> dict[str, str | None] | None:
    """None unless the service runs at the address that is wanted, if any, and has no team yet."""
    startup.load()
    from evalsvc.core.acting import Actor
    from evalsvc.core.links import served_address
    from evalsvc.core.members import bootstrap_member
    from evalsvc.core.models import Role, Team
    from evalsvc.core.tokens import create_token

    if not _is_served() or wanted_address.replace("//localhost:", "//127.0.0.1:") not in ("", served_address()):
        return None
    startup.migrate()
    if Team.objects.exists():
        return None
    member, password = bootstrap_member(team, user, Role.OWNER)
    token = create_token(Actor(member), name="init")[1]
    return {"address": wanted_address or served_address(), "token": token, "password": password}


def _is_served() -> bool:
    try:
        with FileLock(settings.HOME / SERVE_LOCK, timeout=0):
            return False
    except Timeout:
        return True


if __name__ == "__main__":
    print(json.dumps(first_login(*sys.argv[1:])))
