"""One attempt to send an event to a webhook."""

import asyncio
import json
import logging
import socket
from dataclasses import dataclass

import httpx
from django.conf import settings
from django.utils import timezone
from standardwebhooks import Webhook as Signer

from evalsvc.core.models import Delivery, Event, Webhook
from evalsvc.core.notify import slack
from evalsvc.core.notify.addresses import check_addresses, parse_target
from evalsvc.refusal import Refusal

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Attempt:
    """The receiver's answer is never read, so a webhook cannot be used to fetch a page."""

    status_code: int | None = None
    error: str | None = None
    final: bool = False


def failure(error: Exception) -> Attempt:
    if not isinstance(error, httpx.HTTPError | OSError | ValueError):
        log.error("A delivery crashed.", exc_info=error)
    return Attempt(error=f"Could not send: {type(error).__name__}.")


async def call_webhook(delivery: Delivery) -> Attempt:
    assert delivery.webhook
    try:
        # One limit for the whole attempt: a receiver can dodge a limit on each read by answering slowly.
        async with asyncio.timeout(settings.WEBHOOK_SECONDS):
            return await _post(delivery.webhook, delivery.event)
    except TimeoutError:
        return Attempt(error=f"No answer within {settings.WEBHOOK_SECONDS} s.")
    except Refusal as refusal:
        return Attempt(error=refusal.detail)
    except Exception as error:  # noqa: BLE001  One delivery's fault must not hold up another.
        return failure(error)


async def _post(webhook: Webhook, event: Event) -> Attempt:
    url = parse_target(webhook.url)
    host = url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    *others, last = addresses = [str(entry[4][0]) for entry in found]
    check_addresses(url.host, addresses, settings.WEBHOOK_ALLOWED_HOSTS)
    payload = slack.message_of(event) if webhook.format == Webhook.Format.SLACK else _payload(event)
    body, now = json.dumps(payload), timezone.now()
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "User-Agent": f"evalsvc/{settings.RELEASE}",
        "webhook-id": str(event.pk),
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(str(event.pk), now, body),
    }

    async def post_to(address: str) -> Attempt:
        # To the address that was checked: a second look-up could answer differently.
        request = httpx.Request(
            "POST", url.copy_with(host=address), content=body, headers=headers, extensions={"sni_hostname": host}
        )
        async with httpx.AsyncHTTPTransport() as transport:
            status = (await transport.handle_async_request(request)).status_code
        return Attempt(status, None if 200 <= status < 300 else f"The receiver answered {status}.")

    for address in others:
        try:
            return await post_to(address)
        except httpx.ConnectError:
            continue
    return await post_to(last)


def _payload(event: Event) -> dict[str, object]:
    data = {**event.data, "id": str(event.subject), "team": event.team.name, "detail": event.detail}
    if event.plan_name:
        data["plan_name"] = event.plan_name
    return {"type": event.kind, "timestamp": event.created_at.isoformat(), "data": data}
