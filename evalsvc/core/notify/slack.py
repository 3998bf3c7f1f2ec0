"""An event as a message for one of Slack's incoming webhooks."""

from html import escape
from typing import Any

from django.utils.text import Truncator

from evalsvc.core.links import link_to
from evalsvc.core.models import Event
from evalsvc.core.notify.headlines import headline_of

LONGEST_TEXT = 3000  # Slack refuses a longer block.


def message_of(event: Event) -> dict[str, Any]:
    """Users' text stands only in `plain_text`, where Slack finds no formatting, mention or link."""
    headline = f"evalsvc · {headline_of(event)}"
    where = " · ".join(filter(None, [event.team.name, event.plan_name]))
    return {
        "text": headline,  # Notifications show this, and it is read as markup.
        "unfurl_links": False,
        "blocks": [
            {"type": "section", "text": {"type": "mrkdwn", "text": f"*<{link_to(event)}|{headline}>*"}},
            {"type": "section", "text": _plain(event.detail)},
            {"type": "context", "elements": [_plain(where)]},
        ],
    }


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": Truncator(escape(text, quote=False)).chars(LONGEST_TEXT), "emoji": False}
