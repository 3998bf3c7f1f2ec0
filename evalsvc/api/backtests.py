"""Routes for backtests."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.api.base.fields import (
    FiniteFloatField,
    NameListField,
    SeedField,
    TeamObjectField,
    TypedJSONField,
    fields_of,
)
from evalsvc.api.base.idempotency import idempotent
from evalsvc.api.base.jobs import JobSerializer, JobViewSet
from evalsvc.api.base.serializers import StrictSerializer
from evalsvc.api.rankings import AnalysisFilterSet
from planner.backtests import start_backtest
from planner.method import backtest
from planner.models import Backtest, Snapshot


@extend_schema_field({"anyOf": [{"type": "array", "items": {"type": "string"}}, {"const": "strongest"}]})
class HeldOutField(NameListField):
    def to_internal_value(self, data: Any) -> Any:
        if data in ("strongest", ["strongest"]):
            return "strongest"
        if isinstance(data, str):
            raise serializers.ValidationError('Give a list of models, or "strongest".')
        return super().to_internal_value(data)


class BacktestCreateSerializer(StrictSerializer):
    snapshot = TeamObjectField(Snapshot)
    methods = serializers.ListField(child=serializers.ChoiceField(backtest.METHODS), required=False)
    budget_shares = serializers.ListField(
        child=FiniteFloatField(), required=False, help_text="Of one pass: 0.15 is 15%."
    )
    held_out = HeldOutField(
        required=False, help_text='Models to hold out together, as the newer ones. "strongest" takes the top third.'
    )
    seed = SeedField()


class BriefBacktestSerializer(JobSerializer):
    methods = TypedJSONField(list[str])
    budget_shares = TypedJSONField(list[float])
    held_out = TypedJSONField(list[str] | str | None, help_text="As it was asked.")

    class Meta:
        model = Backtest
        fields = ["snapshot", "seed", "seconds"]


class BacktestSerializer(BriefBacktestSerializer):
    held_out_models = TypedJSONField(list[str] | None, source="result.held_out", allow_null=True)

    def get_fields(self) -> dict[str, Any]:
        return super().get_fields() | fields_of(backtest.Backtest, "result", leave_out=["held_out"])


class BacktestViewSet(JobViewSet):
    """Error, false positives and power of each method, test and budget, on models held out of the fits."""

    queryset = Backtest.objects.all()
    serializer_class = BacktestSerializer
    brief_serializer_class = BriefBacktestSerializer
    filterset_class = AnalysisFilterSet
    deferred_in_lists = ("result",)

    @extend_schema(request=BacktestCreateSerializer, responses={202: BacktestSerializer, 200: BacktestSerializer})
    @idempotent
    def create(self, request: Request) -> Response:
        return self.accepted(*start_backtest(self.actor, **self.validated_body(BacktestCreateSerializer)))
