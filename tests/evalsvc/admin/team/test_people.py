"""Members, forgotten passwords, failing webhooks and defects, on screen and in the API."""

from urllib.parse import urlsplit

from django.contrib.auth.models import User
from django.core import mail
from django.test import Client

from evalsvc.core.models import Delivery
from tests.api import Api, codes
from tests.evalsvc.admin.filling import confirm, open_form
from tests.evalsvc.admin.visiting import Page, logged_in, read, send, url


def test_an_account_of_another_team_joins_only_after_confirmation(api, owner):
    Api("second", "émile")
    asked = open_form(owner, url("core_member_add")).send(owner, username="ÉMILE")
    assert "émile is an account that exists outside this team" in Page(asked).text
    assert len(api.list("members/")) == 1
    assert "émile joined" in Page(confirm(owner, asked)).text
    assert "already in this team" in send(owner, url("core_member_add"), username="Émile", role="viewer").text
    assert User.objects.count() == 2


def test_the_api_adds_such_names_with_a_warning(api):
    Api("second", "mia")
    warned = [codes(api.post("members/", username=name)) for name in ("mia", "Mia", "noor")]
    assert warned == [["existing_account"], ["similar_username"], []]


def test_a_forgotten_password_is_set_through_a_link_that_works_once(api, owner, settings):
    settings.EMAIL_ENABLED = True
    mia = api.post("members/", username="mia", email="mia@team.example")
    before = logged_in("mia")
    page = Page(open_form(owner, url("core_member_reset", mia)).send(owner))
    (link,) = [urlsplit(each["value"]) for each in page.all("input") if each.get("id") == "secret"]
    path, typed = f"{link.path}?{link.query}", dict.fromkeys(("new_password1", "new_password2"), "remembered at last")
    assert "also sent to mia@team.example" in page.text
    assert path in mail.outbox[0].body

    browser = Client()
    assert "too short" in send(browser, path, new_password1="a", new_password2="a").text
    assert "Log in with it" in send(browser, path, **typed).text
    assert "was used" in send(browser, path, 410, **typed).text
    assert "Log out" in send(browser, url("login"), username="mia", password="remembered at last").text
    assert before.get(url("index")).status_code == 302


def test_an_owner_gets_no_link_into_another_team(api, owner):
    Api("second", "mia")
    page = send(owner, url("core_member_reset", api.post("members/", username="mia")))
    assert "a team that you do not own" in page.text
    assert "token=" not in page.html


def test_a_new_token_is_an_event(api):
    token = api.post("tokens/", name="ci")
    assert [event["kind"] for event in api.list("events/", subject=token["id"])] == ["token.created"]


def test_a_failing_webhook_says_so_and_can_be_sent_again(api, owner):
    webhook = api.post("webhooks/", url="https://hooks.example/a")
    send(owner, url("core_webhook_test", webhook))
    attempt = {"at": "2026-01-01T00:00:00+00:00", "status_code": 503, "error": "The receiver answered 503."}
    Delivery.objects.update(attempts=[attempt], status="failed", next_attempt_at=None)
    assert "Failing" in read(owner, url("core_webhook_changelist")).text
    assert "A webhook is failing" in read(owner, url("index")).text
    page = read(owner, url("core_webhook_change", webhook))
    assert "The receiver answered 503." in page.text
    send(owner, next(link for link in page.links if link.endswith("/resend/")))
    assert [each["status"] for each in api.list("deliveries/")] == ["pending", "failed"]
