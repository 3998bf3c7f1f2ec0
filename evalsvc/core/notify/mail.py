"""One attempt to send an event by e-mail."""

import smtplib
from contextlib import suppress

from django.core.mail import EmailMessage, get_connection

from evalsvc.core.links import link_to
from evalsvc.core.models import Delivery
from evalsvc.core.notify.headlines import headline_of
from evalsvc.core.notify.sending import Attempt, failure

UNCONFIRMED = "The mail server did not confirm the message. It may have arrived, so it is not sent again."


def send_email(delivery: Delivery) -> Attempt:
    connection, is_open = get_connection(), False
    try:
        is_open = bool(connection.open())
        connection.send_messages([_message(delivery)])
    except Exception as error:  # noqa: BLE001  One delivery's fault must not hold up another.
        if is_open and isinstance(error, smtplib.SMTPServerDisconnected):
            return Attempt(error=UNCONFIRMED, final=True)
        return failure(error)
    finally:
        with suppress(OSError):  # A bad farewell does not undo a delivery.
            connection.close()
    return Attempt()


def _message(delivery: Delivery) -> EmailMessage:
    event = delivery.event
    subject = " ".join(f"[evalsvc] {headline_of(event)}: {event.plan_name}".split())
    body = f"{event.detail}\n\nTeam: {event.team.name}\n\n{link_to(event)}"
    # Every attempt has the same id, so that a mailbox can tell a repeat.
    headers = {"Message-ID": f"<{delivery.pk}@evalsvc>"}
    return EmailMessage(subject, body, to=[delivery.email], headers=headers)
