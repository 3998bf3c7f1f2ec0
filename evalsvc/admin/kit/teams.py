"""Switching between a user's teams, and the guards that keep a page or a form in its own."""

from django.apps import apps
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.http import url_has_allowed_host_and_scheme

from evalsvc.admin.kit.fields import parse_id
from evalsvc.admin.kit.responses import render_page
from evalsvc.admin.kit.session import TEAM_KEY, memberships
from evalsvc.core.models import Member, Owned
from evalsvc.refusal import Refusal

MOST_IDS = 20


def switch_team(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        chosen = request.POST.get("team")
        if chosen not in {str(member.team_id) for member in memberships(request)}:
            raise Refusal(404, "not_found", "You are not a member of that team.")
        request.session[TEAM_KEY] = chosen
        if url_has_allowed_host_and_scheme(onward := request.POST.get("next", ""), None) and onward.startswith("/"):
            return redirect(onward)
    return redirect("admin:index")


def wrong_team_page(request: HttpRequest, id: str) -> HttpResponse | None:
    """Offers to switch if the form, the page's object or a record in the query is another team's."""
    current, *others = memberships(request)
    opened_in = request.POST.get("in_team", str(current.team_id))
    if opened_in != str(current.team_id):
        member = next((other for other in others if str(other.team_id) == opened_in), None)
        cause = f"This form was opened in another team, and you now act in {current.team}. Nothing was changed."
    elif member := _membership_owning(others, [id, *(each for _, values in request.GET.lists() for each in values)]):
        cause = f"This link leads to a record of {member.team}, and you now act in {current.team}."
    else:
        return None
    response = render_page(request, "wrong_team", title="Another team", cause=cause, other=member)
    response.status_code = 409
    return response


def _membership_owning(others: list[Member], values: list[str]) -> Member | None:
    ids = [id for id in map(parse_id, values) if id][:MOST_IDS]
    if not others or not ids:
        return None
    by_team = {member.team_id: member for member in others}
    first, *rest = (
        model._default_manager.filter(pk__in=ids, team__in=by_team).order_by().values_list("team", flat=True)
        for model in apps.get_models()
        if issubclass(model, Owned)
    )
    return next((by_team[team] for team in first.union(*rest)), None)
