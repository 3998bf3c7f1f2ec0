"""Makes a form act once, however often the browser sends it."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from django.contrib import messages
from django.db import IntegrityError
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from evalsvc.admin.kit.fields import parse_id
from evalsvc.admin.kit.responses import redirect_to_url
from evalsvc.admin.kit.session import actor_of
from evalsvc.core.acting import Actor, digest, form_contents
from evalsvc.core.models import Event, Member, Receipt

# These fields differ between two openings of a form, and say nothing about what it does.
GUARD_FIELDS = ("csrfmiddlewaretoken", "in_team", "form_key", "confirmed")
TWIN_WINDOW = timedelta(hours=1)
MOST_EVENTS = 5


@dataclass
class Submission:
    """One sending of a form."""

    actor: Actor
    key: UUID  # It is made when the form is drawn, and it sorts by time as every id does.
    content_digest: str  # It covers the address, the fields and the files.
    subject: UUID | None  # This is the id of the page's object.

    @property
    def key_digest(self) -> str:
        return digest(self.key, self.content_digest)

    def receipt(self) -> Receipt | None:
        return Receipt.objects.filter(member=self.actor.member, key_digest=self.key_digest).first()

    def twin_sent_at(self) -> datetime | None:
        """Finds the same values sent from another opening of the form, since Back draws it anew."""
        recent = Receipt.objects.filter(member=self.actor.member, created_at__gt=timezone.now() - TWIN_WINDOW)
        twins = recent.filter(request_digest=self.content_digest).order_by("created_at")
        return twins.values_list("created_at", flat=True).last()

    def events_since_opened(self, events: Q) -> list[Event]:
        changes = self.actor.all(Event).exclude(Q(kind="job.finished") | Q(kind__endswith=".refused"))
        return list(changes.filter(events, id__gt=self.key)[:MOST_EVENTS])


def submission_of(request: HttpRequest) -> Submission | None:
    return vars(request).get("submission")


def respond_once(request: HttpRequest, subject: UUID | None, respond: Callable[[], HttpResponse]) -> HttpResponse:
    """Commits a receipt together with the form's effect, and sends a repeat to where the first sending led."""
    if not (key := parse_id(request.POST.get("form_key"))):
        return respond()
    actor = actor_of(request)
    fields = {name: values for name, values in request.POST.lists() if name not in GUARD_FIELDS}
    content = digest(request.get_full_path(), fields, form_contents(request.FILES))
    submission = vars(request)["submission"] = Submission(actor, key, content, subject)
    if receipt := submission.receipt():
        return _repeat(request, receipt)
    try:
        with ExitStack() as actor.commit_later:
            response = respond()
            has_written = actor.commit_later is None
            if has_written and "Location" in response:
                _store_receipt(submission, response)
                return response
    except IntegrityError:
        if not submission.receipt():
            raise
    # A twin of this request may have committed meanwhile, and be the cause of a refusal.
    return _repeat(request, receipt) if (receipt := submission.receipt()) else response


def _store_receipt(submission: Submission, response: HttpResponse) -> None:
    member = submission.actor.member
    if Member.objects.filter(pk=member.pk).exists():  # An owner may have removed themselves.
        Receipt.objects.create(
            member=member,
            key_digest=submission.key_digest,
            request_digest=submission.content_digest,
            status=response.status_code,
            body=Receipt.packed(json.dumps({"location": response["Location"]}).encode()),
        )


def _repeat(request: HttpRequest, receipt: Receipt) -> HttpResponse:
    messages.info(request, "This form had been sent already, so nothing was done a second time.")
    return redirect_to_url(request, json.loads(receipt.content)["location"])
