from typing import Any

from rest_framework import serializers

from evalsvc.core.api.fields import Reference
from runs.baselines import prices_of
from runs.models import Baseline


class PricesFrom(Reference):
    def __init__(self) -> None:
        super().__init__(Baseline, required=False, allow_null=True, help_text="A baseline whose real costs to use.")

    def run_validation(self, data: Any = serializers.empty) -> Any:
        baseline = super().run_validation(data)
        return baseline and prices_of(baseline)
