"""What an event is called in a message for people."""

from evalsvc.core.models import Event

HEADLINES = {
    "comparison.created": "A change was judged",
    "rebaseline.due": "A re-baseline is due",
    "baseline.drifted": "The baseline has drifted",
    "baseline.moved": "The baseline has moved",
    "job.finished": "A job has ended",
    "webhook.test": "A test",
}


def headline_of(event: Event) -> str:
    """It holds no text of a user's."""
    decision = event.data.get("decision")
    return HEADLINES[event.kind] + (f": {decision}" if decision else "")
