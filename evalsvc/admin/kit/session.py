"""Who is logged in, and the team in which their session acts."""

from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest

from evalsvc.core.acting import Actor
from evalsvc.core.models import Member
from evalsvc.core.throttle import begin_login
from evalsvc.refusal import Refusal

TEAM_KEY = "team"


def memberships(request: HttpRequest) -> list[Member]:
    """Lists the chosen team first. Each request reads them anew, so that a new role or a removal holds at once."""
    if "memberships" not in vars(request):
        user, chosen = request.user, request.session.get(TEAM_KEY)
        own = Member.objects.filter(user=user.pk).select_related("team", "user").order_by("id")
        found = sorted(own, key=lambda member: str(member.team_id) != chosen) if user.is_active else []
        vars(request)["memberships"] = found
    return vars(request)["memberships"]


def actor_of(request: HttpRequest) -> Actor:
    if "actor" not in vars(request):
        vars(request)["actor"] = Actor(memberships(request)[0])
    return vars(request)["actor"]


class LoginForm(AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        try:
            attempt = begin_login(self.request, self.cleaned_data["username"])
        except Refusal as refusal:
            raise ValidationError(refusal.detail) from refusal
        cleaned = super().clean()
        attempt.delete()
        return cleaned

    def confirm_login_allowed(self, user: Any) -> None:
        super().confirm_login_allowed(user)
        if not user.memberships.exists():
            raise ValidationError("This account is in no team. Ask an owner of one to add you.")
