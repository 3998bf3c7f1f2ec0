from datetime import timedelta

import time_machine
from django.contrib.auth import authenticate
from django.test import Client
from django.utils import timezone

from evalsvc.core.members import bootstrap_member
from evalsvc.core.models import Token
from tests.api import Api


def status_with(token):
    return Client().get("/api/v1/plans/", headers={"Authorization": f"Bearer {token}"}).status_code


def test_bootstrap_creates_only_what_is_missing(db):
    member, password = bootstrap_member("acme", "owner", "owner")
    assert authenticate(username="owner", password=password) == member.user
    again, no_password = bootstrap_member("acme", "owner", "viewer")
    assert (again, again.role, no_password) == (member, "owner", None)


def test_a_new_users_password_is_shown_once_and_an_existing_ones_is_never_set(api):
    added = api.post("members/", username="new", role="viewer")
    assert authenticate(username="new", password=added["password"])
    assert "password" not in api.get(f"members/{added['id']}/")
    other = Api(team="other", user="stranger")
    assert other.post("members/", 409, username="new", password="a new long password")["code"] == "user_exists"
    assert other.post("members/", username="new")["password"] is None
    assert authenticate(username="new", password=added["password"])
    assert other.post("members/", 409, username="new")["code"] == "already_member"


def test_the_last_owner_stays(api):
    route = f"members/{api.actor.member.pk}/"
    assert api.delete(route, 409)["code"] == api.patch(route, 409, role="member")["code"] == "last_owner"
    api.post("members/", username="heir", role="owner")
    api.patch(route, role="member")
    api.post("members/", 403, username="another")


def test_the_role_is_read_on_each_request_and_removal_ends_tokens_for_good(api):
    member = Api(user="member", role="member")
    route = f"members/{member.actor.member.pk}/"
    plan = member.picked_plan()
    api.patch(route, role="viewer")
    member.post("harnesses/", 403, name="ci")
    api.delete(route)
    api.post("members/", username="member")
    assert status_with(member.token) == 401
    assert api.get(f"plans/{plan['id']}/")["created_by"] == "member"


def test_a_token_is_shown_once_and_stored_as_a_digest(api):
    created = api.post("tokens/", name="ci")
    assert status_with(created["token"]) == 200
    assert created["token"] not in str([api.list("tokens/"), list(Token.objects.values())])


def test_anyone_manages_their_own_tokens_and_owners_everyones(api):
    viewer = Api(user="viewer", role="viewer")
    own, spare = viewer.post("tokens/"), viewer.post("tokens/")
    assert {token["created_by"] for token in viewer.list("tokens/")} == {"viewer"}
    viewer.delete(f"tokens/{api.post('tokens/')['id']}/", 404)
    viewer.delete(f"tokens/{own['id']}/")
    api.delete(f"tokens/{spare['id']}/")
    assert status_with(own["token"]) == status_with(spare["token"]) == 401


def test_a_token_expires(api):
    tomorrow = timezone.now() + timedelta(days=1)
    token = api.post("tokens/", expires_at=tomorrow.isoformat())["token"]
    assert status_with(token) == 200
    with time_machine.travel(tomorrow + timedelta(seconds=1)):
        assert status_with(token) == 401
        api.post("tokens/", 422, expires_at=tomorrow.isoformat())
