"""Routes for rates."""

from typing import Any

from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import FiniteFloatField, NameField
from evalsvc.api.base.filters import NameFilter
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.serializers import OwnedSerializer, StrictSerializer
from evalsvc.api.base.viewsets import TeamViewSet
from planner.models import Rate
from planner.rates import change_rate, delete_rate, set_rate


class PriceField(FiniteFloatField):
    def __init__(self, tokens: str, **options: Any) -> None:
        super().__init__(min_value=0, max_value=1e6, help_text=f"US dollars per million {tokens}.", **options)


class RateUpdateSerializer(StrictSerializer):
    input = PriceField("input tokens that were not cached", required=False)
    cached = PriceField("cached input tokens", required=False)
    cache_write = PriceField("tokens written to a cache", required=False)
    output = PriceField("output tokens, reasoning included", required=False)


class RateCreateSerializer(StrictSerializer):
    model = NameField(
        help_text="As results name it. A provider in front of it there, as in `openai/`, may be left out."
    )
    input = PriceField("input tokens that were not cached")
    cached = PriceField("cached input tokens; by default as `input`", required=False)
    cache_write = PriceField(
        "tokens written to a cache; without it, results that have any stay unpriced", required=False
    )
    output = PriceField("output tokens, reasoning included")


class RateSerializer(OwnedSerializer):
    class Meta:
        model = Rate
        fields = ["model", "input", "cached", "cache_write", "output"]


class RateFilterSet(filters.FilterSet):
    model = NameFilter()


class RateViewSet(TeamViewSet):
    """The team's prices per token. They price results and published trials that are stored with tokens and no cost."""

    queryset = Rate.objects.all()
    serializer_class = RateSerializer
    filterset_class = RateFilterSet

    @extend_schema(request=RateCreateSerializer, responses={201: RateSerializer, 200: RateSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        """Add a model's rate, or replace it. What is already priced keeps its price."""
        rate, is_new = set_rate(self.actor, **self.validated_body(RateCreateSerializer))
        return self.respond(rate, 201 if is_new else 200)

    @extend_schema(request=RateUpdateSerializer)
    def partial_update(self, request: Request, id: str) -> Response:
        changes = self.validated_body(RateUpdateSerializer)
        return self.respond(change_rate(self.actor, self.get_object(), **changes))

    def destroy(self, request: Request, id: str) -> Response:
        self.refuse_body()
        delete_rate(self.actor, self.get_object())
        return Response(status=204)
