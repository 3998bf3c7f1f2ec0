"""What the `try` commands of a team share through the service: their spend, and who measures what."""

from django.db import models

from evalsvc.core.models import Owned
from runs.models.runs import Run


class Charge(Owned):
    """What one call of a team's command cost. It holds the estimate until the call's results are in."""

    candidate = models.TextField(help_text="A digest of the candidate for which the call was made.")
    call = models.TextField(help_text="It names the call.")
    role = models.TextField()
    run = models.ForeignKey(Run, models.RESTRICT, null=True, related_name="charges")
    usd = models.FloatField(help_text="An attempt without a cost counts at its estimate.")
    attempts = models.IntegerField()
    stored = models.IntegerField(help_text="The counted results that it added to its run.")

    class Meta(Owned.Meta):
        constraints = [models.UniqueConstraint(fields=["team", "candidate", "call"], name="one_charge_per_call")]

    def __str__(self) -> str:
        return f"Charge for {self.call}"


class Claim(Owned):
    """A lease on some measuring that many candidates need, so that only one of them pays for it."""

    work = models.TextField()
    holder = models.TextField()  # a digest of the token and the runner's name
    claimed_until = models.DateTimeField()

    class Meta(Owned.Meta):
        constraints = [models.UniqueConstraint(fields=["team", "work"], name="one_claim_per_work")]

    def __str__(self) -> str:
        return f"Claim on {self.work}"
