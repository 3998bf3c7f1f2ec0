"""Members and their tokens."""

from typing import Any

from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from evalsvc.core.api.people import MemberChange, NewMember, NewToken
from evalsvc.core.members import add_member, change_member, remove_member
from evalsvc.core.models import Member, Role, Token
from evalsvc.core.tokens import create_token, revoke_token, visible_tokens
from evalsvc.web.admin.base import TeamAdmin
from evalsvc.web.admin.display import NONE, badge, link, when, with_note
from evalsvc.web.admin.forms import ActForm
from evalsvc.web.admin.lists import CREATED, Column, choice_filter
from evalsvc.web.admin.pages import act, form_page, go_to, page, show
from evalsvc.web.admin.session import actor_of


class MemberForm(ActForm):
    shape = MemberChange
    sent_empty = ("email",)

    role = forms.ChoiceField(
        choices=[
            (Role.VIEWER, "Viewer: reads, and tries the planners"),
            (Role.MEMBER, "Member: also imports, plans and measures"),
            (Role.OWNER, "Owner: also manages members and webhooks, and confirms defects"),
        ],
        initial=Role.MEMBER,
        widget=forms.RadioSelect,
    )
    email = forms.CharField(
        label="E-mail", required=False, widget=forms.EmailInput, help_text="Hears of due re-baselines and of drift."
    )


class NewMemberForm(MemberForm):
    shape = NewMember
    field_order = ["username"]

    username = forms.CharField(help_text="A new name gets an account, and a password that is shown once.")


class MemberAdmin(TeamAdmin):
    about = "Who is in the team, and what they may do."
    empty = "The team has no members."
    add_label = "Add a member"
    add_role = Role.OWNER
    search_fields = ("user__username", "email")
    list_filter = (choice_filter("role", Role.values),)
    list_select_related = ("user",)
    list_display = (
        Column("Member", link, "user__username"),
        Column("Role", lambda member: badge(member.role), "role"),
        Column("E-mail", lambda member: member.email or NONE),
        CREATED,
    )

    @act(Role.OWNER, of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        def add(**fields: Any) -> HttpResponse:
            member, password = add_member(actor_of(request), **fields)
            if password is None:
                return go_to(request, Member, f"{member} joined, and keeps their own password.")
            about = "Pass it on safely. They can change it once they have logged in."
            return show(request, "secret", title=f"The password of {member}", about=about, secret=password, back=Member)

        return form_page(request, NewMemberForm.of(request), add, title="Add a member", submit="Add", back=Member)

    @page(write=Role.OWNER)
    def change_page(self, request: HttpRequest, member: Member) -> HttpResponse:
        return form_page(
            request,
            MemberForm.of(request, role=member.role, email=member.email),
            lambda **fields: go_to(request, change_member(actor_of(request), member, **fields), "It was saved."),
            "member",
            title=str(member),
            submit="Save",
            back=Member,
            shown=member,
        )

    @act(Role.OWNER)
    def delete_page(self, request: HttpRequest, member: Member) -> HttpResponse:
        def remove() -> HttpResponse:
            remove_member(actor_of(request), member)
            return go_to(request, Member, f"{member} was removed.")

        about = "Their tokens end at once. What they did stays in the history."
        title = f"Remove {member} from the team?"
        return form_page(
            request, ActForm.of(request), remove, title=title, about=about, submit="Remove", danger=True, back=member
        )


class TokenForm(ActForm):
    shape = NewToken

    name = forms.CharField(required=False, help_text="Where it will be used, such as CI.")
    expires_at = forms.CharField(
        label="Expires, UTC", required=False, widget=forms.DateTimeInput({"type": "datetime-local"})
    )


def _state(token: Token) -> str:
    expired = token.expires_at and token.expires_at <= timezone.now()
    return badge("revoked" if token.revoked_at else "expired" if expired else "active")


class TokenAdmin(TeamAdmin):
    about = "A token acts for one member in this team, with their role. Owners see everyone's."
    empty = "The command line and the API need a token."
    add_label = "Create a token"
    add_role = Role.VIEWER
    search_fields = ("name", "prefix", "created_by")
    list_filter = (
        choice_filter("state", ("not_revoked", "revoked"), lambda state: Q(revoked_at__isnull=state != "revoked")),
    )
    list_display = (
        Column("Token", lambda token: with_note(link(token), token.name and f"{token.prefix}…"), "name"),
        Column("State", _state),
        Column("Expires", lambda token: when(token.expires_at), "expires_at", "nowrap"),
        CREATED,
    )

    def get_queryset(self, request: HttpRequest) -> QuerySet[Token]:
        return visible_tokens(actor_of(request))

    @act(Role.VIEWER, of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        def create(**fields: Any) -> HttpResponse:
            _, secret = create_token(actor_of(request), **fields)
            about = "Set it as EVALSVC_TOKEN, or send it as a bearer token."
            return show(request, "secret", title="Your new token", about=about, secret=secret, back=Token)

        return form_page(request, TokenForm.of(request), create, title="Create a token", submit="Create", back=Token)

    @page()
    def change_page(self, request: HttpRequest, token: Token) -> HttpResponse:
        return show(request, "token", title=str(token), token=token, state=_state(token))

    @act(Role.VIEWER)
    def revoke_page(self, request: HttpRequest, token: Token) -> HttpResponse:
        return form_page(
            request,
            ActForm.of(request),
            lambda: go_to(request, revoke_token(actor_of(request), token), "The token is revoked."),
            title=f"Revoke {token}?",
            about="Whatever uses it stops working at once.",
            submit="Revoke",
            danger=True,
            back=token,
        )
