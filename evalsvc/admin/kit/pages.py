"""How a page is declared, and the view that every plain form shares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.kit.display import admin_url
from evalsvc.admin.kit.forms import ActForm
from evalsvc.admin.kit.responses import redirect_to, render_page
from evalsvc.core.models import Role

TASKS_A_PAGE = 200
View = TypeVar("View", bound=Callable[..., HttpResponse])
T = TypeVar("T")


@dataclass(frozen=True)
class Route:
    detail: bool  # The page is about one object, whose id is in its address.
    read: Role
    write: Role | None  # It is None where nothing can be posted.


def page(*, detail: bool = True, read: Role = Role.VIEWER, write: Role | None = None) -> Callable[[View], View]:
    """Makes the method `NAME_page` of a `TeamAdmin` the page `[ID/]NAME/`, named `app_model_NAME`."""

    def mark(view: View) -> View:
        vars(view)["route"] = Route(detail, read, write)
        return view

    return mark


def act(role: Role = Role.MEMBER, *, detail: bool = True) -> Callable[[View], View]:
    """Declares a page that is only a form, so that those who cannot send it do not see it either."""
    return page(detail=detail, read=role, write=role)


def form_page(
    request: HttpRequest,
    form: ActForm,
    action: Callable[..., T],
    *,
    title: str,
    submit: str,
    back: Any,
    about: str = "",
    message: str = "",
    then: Callable[[T], HttpResponse] | None = None,
    danger: bool = False,
    template: str = "form",
    context: Mapping[str, object] | None = None,
) -> HttpResponse:
    """Shows the form, or calls `action` with the actor and the checked fields.

    Success leads to the page of what the action returned, with `message`, unless `then` makes the response.
    `back` is the object or the model to which Cancel leads. After a refusal the form comes back as it was filled in.
    """
    if outcome := form.submit(partial(_boxed, partial(action, form.actor))):
        return then(outcome[0]) if then else redirect_to(request, outcome[0], message)
    labels = {"title": title, "about": about, "submit": submit, "danger": danger, "back": admin_url(back)}
    return render_page(request, template, form=form, **labels, **(context or {}))


def _boxed(action: Callable[..., T], /, **arguments: object) -> tuple[T]:
    """An act may return None, which `submit` keeps for a refusal."""
    return (action(**arguments),)


def paginate(request: HttpRequest, items: Any, size: int) -> Page[Any]:
    return Paginator(items, size).get_page(request.GET.get("p"))
