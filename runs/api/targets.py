"""What runs, baselines, comparisons and schedules share: a plan, a harness and a configuration."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from django.db.models import Q, QuerySet

from evalsvc.core.acting import Actor
from evalsvc.core.api.fields import Name
from evalsvc.core.api.pages import PageQuery
from evalsvc.core.api.views import TeamViews, parent_filter
from runs.models import Harness


def harnesses_called(actor: Actor, name_or_id: str) -> QuerySet[Harness]:
    named = Q(name=name_or_id)
    with suppress(ValueError):
        named |= Q(pk=UUID(name_or_id))
    return actor.all(Harness).filter(named)


class TargetQuery(PageQuery):
    plan = parent_filter()
    plan_name = Name(required=False, source="plan__name", help_text="Any version of the plan with this name.")
    harness = Name(required=False, help_text="A name or an id.")
    configuration = Name(required=False)


class TargetViews(TeamViews):
    def objects(self) -> QuerySet[Any]:
        return super().objects().select_related("harness")

    def narrow(self, objects: QuerySet[Any], **lookups: Any) -> QuerySet[Any]:
        if harness := lookups.pop("harness", None):
            objects = objects.filter(harness__in=harnesses_called(self.actor, harness))
        return super().narrow(objects, **lookups)
