from django.db import models

from evalsvc.core.models import Owned


class Rate(Owned):
    """A model's prices in US dollars per million tokens."""

    model = models.TextField()
    input = models.FloatField(help_text="US dollars per million input tokens that were not cached.")
    cached = models.FloatField(help_text="US dollars per million cached input tokens.")
    cache_write = models.FloatField(
        null=True, help_text="US dollars per million tokens written to a cache. Without it, those are not priced."
    )
    output = models.FloatField(help_text="US dollars per million output tokens.")

    class Meta(Owned.Meta):
        constraints = [models.UniqueConstraint(fields=["team", "model"], name="one_rate_per_model")]

    def __str__(self) -> str:
        return self.model
