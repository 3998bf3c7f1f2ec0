"""Who is logged in, and the team in which their session acts."""

from typing import Any

from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from evalsvc.core.acting import Actor
from evalsvc.core.models import Member
from evalsvc.core.throttle import begin_login
from evalsvc.refusal import Refusal

TEAM_KEY = "team"


def memberships(request: HttpRequest) -> list[Member]:
    """Read once for each request, so that a new role or a removal holds at once. The chosen team comes first."""
    if "memberships" not in vars(request):
        user, chosen = request.user, request.session.get(TEAM_KEY)
        own = Member.objects.filter(user=user.pk).select_related("team", "user").order_by("id")
        found = sorted(own, key=lambda member: str(member.team_id) != chosen) if user.is_active else []
        vars(request)["memberships"] = found
    return vars(request)["memberships"]


def actor_of(request: HttpRequest) -> Actor:
    return Actor(memberships(request)[0])


def switch_team(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        chosen = request.POST.get("team")
        if chosen not in {str(member.team_id) for member in memberships(request)}:
            raise Refusal(404, "not_found", "You are not a member of that team.")
        request.session[TEAM_KEY] = chosen
    return redirect("admin:index")


def require_same_team(request: HttpRequest) -> None:
    """Another tab may have switched teams since the form was opened."""
    team = memberships(request)[0].team
    if request.POST.get("in_team", str(team.pk)) != str(team.pk):
        detail = f"This form was opened in another team, and you now act in {team}. Switch back, and send it again."
        raise Refusal.conflict("team_changed", detail)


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
