"""A team's webhooks."""

import base64
import secrets
from collections.abc import Sequence
from typing import Any

from django.conf import settings

from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.core.models import Role, Webhook
from evalsvc.core.notify.addresses import addresses_in, check_addresses, parse_target


def create_webhook(actor: Actor, *, url: str, events: Sequence[str] = (), active: bool = True) -> Webhook:
    """With no `events`, it hears all of them."""
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    with actor.writing(Role.OWNER):
        host = _checked_host(url)
        webhook = Webhook.objects.create(**actor.stamp, url=url, events=_kinds(events), active=active, secret=secret)
        # Only the host: a webhook's path is often a secret, and viewers read events.
        record("webhook.created", webhook, f"A webhook to {host} was added.", by=actor)
    return webhook


def change_webhook(actor: Actor, webhook: Webhook, **changes: Any) -> Webhook:
    with actor.writing(Role.OWNER):
        if "url" in changes:
            _checked_host(changes["url"])
        if "events" in changes:
            changes["events"] = _kinds(changes["events"])
        actor.all(Webhook).filter(pk=webhook.pk).update(**changes)
        return actor.get(Webhook, webhook.pk)


def delete_webhook(actor: Actor, webhook: Webhook) -> None:
    with actor.writing(Role.OWNER):
        record("webhook.deleted", webhook, f"A webhook to {parse_target(webhook.url).host} was removed.", by=actor)
        actor.all(Webhook).filter(pk=webhook.pk).delete()


def _checked_host(url: str) -> str:
    """Catches what is plain from the text. The name is resolved, and checked again, at each delivery."""
    host = parse_target(url).host
    check_addresses(host, addresses_in(host), settings.WEBHOOK_ALLOWED_HOSTS)
    return host


def _kinds(events: Sequence[str]) -> list[str]:
    return [kind for kind in Webhook.KINDS if kind in events or not events]
