from typing import Any

from rest_framework import serializers
from rest_framework.response import Response

from evalsvc.core.api.fields import Answer, Name, Prose, Request, Text
from evalsvc.core.api.pages import PageQuery
from evalsvc.core.api.views import TeamViews, operation, subroute
from evalsvc.core.models import Role
from planner.defects import confirm_defect, propose_defect, withdraw_defect
from planner.models import Defect


class NewDefect(Request):
    task = Name()
    kind = serializers.ChoiceField(Defect.Kind.values)
    evidence = Prose()


class DefectAnswer(Answer):
    confirmed_by = Text()
    withdrawn_by = Text()

    class Meta:
        model = Defect
        fields = ["task", "kind", "evidence", "status", "confirmed_at", "withdrawn_at"]


class DefectQuery(PageQuery):
    task = Name(required=False)
    status = serializers.ChoiceField(Defect.Status.values, required=False)


class DefectViews(TeamViews):
    """Tasks that are themselves faulty."""

    model = Defect
    answer = DefectAnswer
    filters = DefectQuery

    @operation({201: DefectAnswer}, body=NewDefect)
    def create(self, **fields: Any) -> Response:
        return self.show(propose_defect(self.actor, **fields), 201)

    @subroute("POST")
    @operation({200: DefectAnswer}, role=Role.OWNER)
    def confirm(self) -> Response:
        """Keep the task out of new plans and searches, and flag the frozen plans that hold it."""
        return self.show(confirm_defect(self.actor, self.object()))

    @subroute("POST")
    @operation({200: DefectAnswer}, role=Role.MEMBER)
    def withdraw(self) -> Response:
        """A member may withdraw a proposal of their own. Anything else takes an owner."""
        return self.show(withdraw_defect(self.actor, self.object()))
