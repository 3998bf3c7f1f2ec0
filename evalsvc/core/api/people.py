"""Routes for members and tokens."""

from typing import Any

from django.db.models import QuerySet
from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Answer, Name, Request
from evalsvc.core.api.pages import PageQuery
from evalsvc.core.api.views import TeamViews, operation, parent_filter
from evalsvc.core.members import add_member, change_member, remove_member
from evalsvc.core.models import Member, Role, Token
from evalsvc.core.tokens import create_token, revoke_token, visible_tokens


class MemberAnswer(Answer):
    username = serializers.CharField(source="user.username")
    email = serializers.CharField()

    class Meta:
        model = Member
        fields = ["role"]


class NewMemberAnswer(MemberAnswer):
    password = serializers.CharField(allow_null=True, help_text="A new user's password, shown this once.")


class MemberChange(Request):
    role = serializers.ChoiceField(Role.values, required=False)
    email = serializers.EmailField(required=False, allow_blank=True, max_length=254)


class NewMember(MemberChange):
    username = Name()
    password = serializers.CharField(
        required=False, trim_whitespace=False, max_length=200, help_text="For a new user only; generated if left out."
    )


class MemberViews(TeamViews):
    model = Member
    answer = MemberAnswer
    write_role = Role.OWNER

    def objects(self) -> QuerySet[Member]:
        return super().objects().select_related("user")

    @operation({201: NewMemberAnswer}, body=NewMember, idempotent=False)
    def create(self, **fields: Any) -> Response:
        """Add a user to the team, creating the user if the name is new."""
        member, password = add_member(self.actor, **fields)
        return self.show(member, 201, password=password)

    @operation({200: MemberAnswer}, body=MemberChange)
    def partial_update(self, **fields: Any) -> Response:
        return self.show(change_member(self.actor, self.object(), **fields))

    @operation({204: None})
    def destroy(self) -> Response:
        """Remove a member, which ends their tokens."""
        remove_member(self.actor, self.object())
        return Response(status=204)


class TokenAnswer(Answer):
    class Meta:
        model = Token
        fields = ["name", "member", "prefix", "expires_at", "revoked_at"]


class NewTokenAnswer(TokenAnswer):
    token = serializers.CharField(help_text="Shown this once.")


class NewToken(Request):
    name = Name(required=False, allow_blank=True)
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class TokenQuery(PageQuery):
    member = parent_filter()


class TokenViews(TeamViews):
    """One's own tokens; for an owner, the whole team's."""

    model = Token
    answer = TokenAnswer
    filters = TokenQuery
    write_role = Role.VIEWER

    def objects(self) -> QuerySet[Token]:
        return visible_tokens(self.actor)

    @operation({201: NewTokenAnswer}, body=NewToken, idempotent=False)
    def create(self, **fields: Any) -> Response:
        token, secret = create_token(self.actor, **fields)
        return self.show(token, 201, token=secret)

    @operation({204: None})
    def destroy(self) -> Response:
        """Revoke a token. It stays in the list."""
        revoke_token(self.actor, self.object())
        return Response(status=204)
