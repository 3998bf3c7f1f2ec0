"""How a page is declared and shown."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from evalsvc.core.models import Role
from evalsvc.web.admin.display import address
from evalsvc.web.admin.forms import ActForm
from evalsvc.web.admin.session import memberships

View = TypeVar("View", bound=Callable[..., HttpResponse])


@dataclass(frozen=True)
class Route:
    of_object: bool
    read: Role
    write: Role | None  # None where nothing can be posted


def page(*, of_object: bool = True, read: Role = Role.VIEWER, write: Role | None = None) -> Callable[[View], View]:
    """Makes the method `NAME_page` of a `TeamAdmin` the page `[ID/]NAME/`, named `app_model_NAME`."""

    def mark(view: View) -> View:
        vars(view)["route"] = Route(of_object, read, write)
        return view

    return mark


def act(role: Role = Role.MEMBER, *, of_object: bool = True) -> Callable[[View], View]:
    """A page that is only a form, so that those who cannot send it do not see it either."""
    return page(of_object=of_object, read=role, write=role)


def show(request: HttpRequest, template: str, /, **context: Any) -> HttpResponse:
    """`back` is the object or the model whose page a form returns to."""
    role = next((member.role for member in memberships(request)), Role.VIEWER)
    rights = {"can_write": role != Role.VIEWER, "is_owner": role == Role.OWNER}
    if "back" in context:
        context["back"] = address(context["back"])  # a template would call a model, and link to a new object
    return render(request, f"admin/{template}.html", rights | context)


def is_scripted(request: HttpRequest) -> bool:
    """Asked by the page's own script, which wants a part of the page or the address to go to."""
    return request.headers.get("X-Requested-With") == "evalsvc"


def go_to(request: HttpRequest, target: Any, message: str = "", view: str = "") -> HttpResponse:
    if message:
        messages.success(request, message)
    url = address(target, view)
    # A script would follow a redirect unseen, and use up the message.
    return HttpResponse(status=201, headers={"Location": url}) if is_scripted(request) else redirect(url)


def form_page(
    request: HttpRequest, form: ActForm, perform: Callable[..., HttpResponse], template: str = "form", **context: Any
) -> HttpResponse:
    """`perform` gets the checked fields. After a refusal the form comes back as it was filled in."""
    return form.attempt(perform) or show(request, template, form=form, **context)


def paged(request: HttpRequest, items: Any, size: int) -> Page[Any]:
    return Paginator(items, size).get_page(request.GET.get("p"))
