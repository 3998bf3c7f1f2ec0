"""Shows a new token, password or webhook secret on a page of its own, which can be reloaded.

The secret travels in a short-lived cookie of that page, so that the server never stores it.
"""

from datetime import timedelta
from typing import Any
from uuid import UUID

from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from evalsvc.admin.kit.display import admin_url
from evalsvc.admin.kit.responses import redirect_to_url, render_page
from evalsvc.core.models import new_id
from evalsvc.refusal import Refusal

COOKIE = "secret"
LIFE = timedelta(minutes=10)


def redirect_to_secret(request: HttpRequest, secret: str, *, title: str, about: str, back: Any) -> HttpResponse:
    """`back` is the object or the model whose page follows."""
    url = reverse("admin:secret", args=[new_id()])
    shown = signing.dumps(
        {"secret": secret, "title": title, "about": about, "back": admin_url(back)}, salt=_salt(request)
    )
    response = redirect_to_url(request, url)
    response.set_cookie(COOKIE, shown, LIFE, path=url, secure=request.is_secure(), httponly=True, samesite="Strict")
    return response


def secret_page(request: HttpRequest, id: UUID) -> HttpResponse:
    try:
        shown = signing.loads(request.COOKIES.get(COOKIE, ""), salt=_salt(request), max_age=LIFE)
    except signing.BadSignature:
        detail = "This secret is shown no more. If it is lost, create another token or webhook, or reset the password."
        raise Refusal(410, "gone", detail) from None
    if request.method != "POST":
        return render_page(request, "secret", **shown)
    response = redirect(shown["back"])
    response.delete_cookie(COOKIE, path=request.path, samesite="Strict")
    return response


def _salt(request: HttpRequest) -> str:
    # The next person to log in on this browser has another session, and so cannot open the page.
    return f"secret:{request.session.session_key}"
