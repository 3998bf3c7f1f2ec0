from django.conf import settings
from django.db import models
from django.utils import timezone

from evalsvc.core.models.base import Owned


class Role(models.TextChoices):
    """In order of rights."""

    VIEWER = "viewer"
    MEMBER = "member"
    OWNER = "owner"


class Member(Owned):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.TextField(choices=Role, default=Role.MEMBER)
    email = models.EmailField(blank=True, help_text="Hears of due re-baselines, if the service can send e-mail.")

    class Meta(Owned.Meta):
        constraints = [models.UniqueConstraint(fields=["team", "user"], name="one_membership")]

    def __str__(self) -> str:
        return self.user.get_username()


class Token(Owned):
    member = models.ForeignKey(Member, models.CASCADE, related_name="tokens")
    name = models.TextField(blank=True)
    prefix = models.TextField(help_text="The token's first characters, to recognise it by.")
    digest = models.TextField(unique=True)
    expires_at = models.DateTimeField(null=True, blank=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    # The rate limit's count of requests, and the minute that it belongs to.
    minute = models.BigIntegerField(default=0)
    requests = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return self.name or f"{self.prefix}…"


class Receipt(models.Model):
    """The first answer to a request that carried an idempotency key."""

    member = models.ForeignKey(Member, models.CASCADE, related_name="+", db_index=False)
    key_digest = models.TextField()  # of the route and the key
    request_digest = models.TextField()
    status = models.PositiveSmallIntegerField()
    body = models.BinaryField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["member", "key_digest"], name="one_answer_per_key")]

    def __str__(self) -> str:
        return self.key_digest


class FailedLogin(models.Model):
    # Of the user name and address; people type passwords into the name field.
    digest = models.TextField(db_index=True)
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return self.digest
