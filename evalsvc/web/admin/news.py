"""Events, and the webhooks and deliveries that carry them."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django import forms
from django.apps import apps
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.utils.text import Truncator

from evalsvc.core.api.news import NewWebhook
from evalsvc.core.models import Delivery, Event, Role, Webhook
from evalsvc.core.notify.webhooks import change_webhook, create_webhook, delete_webhook
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.display import NONE, badge, link, when
from evalsvc.web.admin.findings import doubt_about
from evalsvc.web.admin.forms import ActForm
from evalsvc.web.admin.lists import CREATED, STATUS, Column, by_plan, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, show
from evalsvc.web.admin.session import actor_of
from evalsvc.web.history import entries_for
from runs.models import Comparison

# The app of each kind of subject that lasts and that every role can open.
APPS = dict.fromkeys(("plan", "defect", "snapshot", "ranking", "search", "backtest"), "planner") | dict.fromkeys(
    ("run", "baseline", "comparison", "schedule", "rebaseline"), "runs"
)
TOPICS = ("plan", "run", "baseline", "comparison", "rebaseline", "schedule", "defect", "job", "member", "webhook")


def subject_of(event: Event) -> Any:
    """A stand-in with only its id, to link to."""
    name = "plan" if event.kind.endswith(".refused") else event.data.get("job", event.kind.partition(".")[0])
    return apps.get_model(APPS[name], name)(id=event.subject) if name in APPS else None


def _title(event: Event) -> str:
    if event.kind == "job.finished":
        return f"{event.data['job']} {event.data['status']}".capitalize()
    if event.kind == "comparison.created":
        return "Verdict"
    return event.kind.replace(".", " ").replace("rebaseline", "re-baseline").capitalize()


def timeline(events: Sequence[Event]) -> list[dict[str, Any]]:
    verdicts = Comparison.objects.filter(pk__in=[event.subject for event in events]).only("warnings")
    doubts = {verdict.pk: doubt_about(verdict) for verdict in verdicts}
    return [
        vars(entry)
        | {
            "title": _title(entry.event),
            "subject": subject_of(entry.event),
            "doubt": doubts.get(entry.event.subject),
            "refused": entry.event.kind.endswith("refused"),
        }
        for entry in entries_for(events)
    ]


class EventAdmin(TeamAdmin):
    about = "What happened in the team: who, when, what. Times are in UTC."
    empty = "Nothing has happened yet."
    list_template = "event_list"
    search_fields = ("detail", "created_by")
    list_filter = (
        by_plan("plan_name"),
        choice_filter("topic", TOPICS, lambda topic: Q(kind__startswith=f"{topic}.")),
        choice_filter("subject", ()),
    )
    list_display = (Column("Event", lambda entry: entry["title"]),)

    def listed(self, rows: list[Any]) -> list[Any]:
        return timeline(rows)

    @page()
    def change_page(self, request: HttpRequest, event: Event) -> HttpResponse:
        return show(request, "event", title=_title(event), events=timeline([event]))


class WebhookForm(ActForm):
    shape = NewWebhook

    url = forms.CharField(label="Address", help_text="A public https address. Redirects are not followed.")
    events = forms.MultipleChoiceField(
        choices=[(kind, kind) for kind in Webhook.KINDS], initial=Webhook.KINDS, widget=forms.CheckboxSelectMultiple
    )
    active = forms.BooleanField(required=False, initial=True)


class WebhookAdmin(TeamAdmin):
    read_role = add_role = Role.OWNER
    about = "Signed news of finished jobs, verdicts, due re-baselines and drift."
    empty = "Add a webhook to hear of verdicts and due re-baselines where the team works."
    add_label = "Add a webhook"
    search_fields = ("url",)
    list_filter = (choice_filter("state", ("active", "paused"), lambda state: Q(active=state == "active")),)
    list_display = (
        Column("Address", lambda webhook: link(webhook, Truncator(webhook.url).chars(60)), "url"),
        Column("State", lambda webhook: badge("active" if webhook.active else "paused"), "active"),
        Column("Events", lambda webhook: ", ".join(webhook.events), css="prose"),
        CREATED,
    )

    @act(Role.OWNER, of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        def create(**fields: Any) -> HttpResponse:
            secret = create_webhook(actor_of(request), **fields).secret
            about = "The receiver verifies each Standard Webhooks signature with it."
            return show(request, "secret", title="The webhook's secret", about=about, secret=secret, back=Webhook)

        return form_page(request, WebhookForm.of(request), create, title="Add a webhook", submit="Add", back=Webhook)

    @act(Role.OWNER)
    def change_page(self, request: HttpRequest, webhook: Webhook) -> HttpResponse:
        return form_page(
            request,
            WebhookForm.of(request, url=webhook.url, events=webhook.events, active=webhook.active),
            lambda **fields: go_to(request, change_webhook(actor_of(request), webhook, **fields), "It was saved."),
            "webhook",
            title="Webhook",
            submit="Save",
            back=Webhook,
            webhook=webhook,
        )

    @act(Role.OWNER)
    def delete_page(self, request: HttpRequest, webhook: Webhook) -> HttpResponse:
        def remove() -> HttpResponse:
            delete_webhook(actor_of(request), webhook)
            return go_to(request, Webhook, "The webhook was removed.")

        title, about = "Remove this webhook?", f"{webhook} will hear nothing more, and its log goes with it."
        return form_page(
            request, ActForm.of(request), remove, title=title, about=about, submit="Remove", danger=True, back=webhook
        )


def _receiver(delivery: Delivery) -> str:
    return link(delivery.webhook, Truncator(delivery.webhook.url).chars(50)) if delivery.webhook else delivery.email


class DeliveryAdmin(TeamAdmin):
    read_role = Role.OWNER
    about = "The log of webhooks and e-mails."
    empty = "Nothing has been sent yet."
    search_fields = ("webhook__url", "email", "event__kind")
    list_filter = (choice_filter("status", Delivery.Status.values), choice_filter("webhook", ()))
    list_select_related = ("event", "webhook")
    list_display = (
        Column("Event", lambda delivery: link(delivery, delivery.event.kind)),
        Column("To", _receiver),
        STATUS,
        Column("Attempts", lambda delivery: len(delivery.attempts) or NONE, css="number"),
        Column("Queued", lambda delivery: when(delivery.created_at), "id", "nowrap"),
    )

    @page()
    def change_page(self, request: HttpRequest, delivery: Delivery) -> HttpResponse:
        title = f"Delivery of {delivery.event.kind}"
        attempts = [(datetime.fromisoformat(attempt["at"]), attempt) for attempt in delivery.attempts]
        return show(
            request, "delivery", title=title, delivery=delivery, receiver=_receiver(delivery), attempts=attempts
        )
