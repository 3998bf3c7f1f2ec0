"""What every route shares: the team's scope, the role, strict fields, idempotency and the schema."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any, ClassVar, Literal

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request as HttpRequest
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from evalsvc.core.acting import Actor, find
from evalsvc.core.api.fields import Answer, Request, shaped, shown_as, validated
from evalsvc.core.api.idempotency import answer_once
from evalsvc.core.api.pages import NewestFirst, PageQuery, page_of
from evalsvc.core.jobs.queueing import cancel_job
from evalsvc.core.models import Job, Owned, Role
from evalsvc.refusal import Refusal

_KEY = OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER, description="A repeat gets the first answer.")


def operation(
    answers: Mapping[Any, Any],
    *,
    body: type[Request] | None = None,
    query: type[Request] | None = None,
    role: Role | None = None,
    idempotent: bool = True,
    **schema: Any,
) -> Callable[[Callable[..., Any]], Any]:
    """Makes a route of a method, which receives the validated fields of the body and the query by name.

    `role` defaults to the view's role for reading or for writing.
    """

    def decorate(method: Callable[..., Any]) -> Any:
        @wraps(method)
        def view(self: "TeamViews", request: HttpRequest, **_: str) -> HttpResponseBase:
            reading = request.method in ("GET", "HEAD")
            self.actor.require(role or (self.read_role if reading else self.write_role))
            if "HTTP_TRANSFER_ENCODING" in request.META and not request.META.get("CONTENT_LENGTH"):
                raise Refusal(411, "length_required", "Send the body with a Content-Length, not in chunks.")

            def respond() -> Any:
                fields = validated(query or Request, request.query_params, actor=self.actor)
                if not reading:
                    fields |= validated(body or Request, request.data, actor=self.actor)
                return method(self, **fields)

            key = request.META.get("HTTP_IDEMPOTENCY_KEY")
            if key and idempotent and request.method == "POST":
                return answer_once(self.actor, request, key, respond)
            return respond()

        parameters: list[Any] = [query] if query else []
        if idempotent and (body or role) and method.__name__ != "partial_update":
            parameters.append(_KEY)
        return extend_schema(request=body, responses=dict(answers), parameters=parameters, **schema)(view)

    return decorate


def subroute(method: Literal["GET", "POST"], *, detail: bool = True, url_path: str | None = None) -> Any:
    """DRF's `action` for an `operation`, whose schema `action` alone would drop."""
    return lambda view: action([method], detail=detail, url_path=url_path, **view.kwargs)(view)


class TeamViews(GenericViewSet[Any]):
    """Lists and shows one kind of the team's objects."""

    model: ClassVar[type[Owned]]
    answer: ClassVar[type[Answer]]
    brief_answer: ClassVar[type[Answer] | None] = None  # for lists
    filters: ClassVar[type[PageQuery]] = PageQuery  # each field's `source` is its lookup
    heavy_fields: ClassVar[tuple[str, ...]] = ()  # not loaded for lists
    read_role = Role.VIEWER
    write_role = Role.MEMBER
    pagination_class = NewestFirst
    lookup_url_kwarg = "id"
    lookup_value_regex = "[^/]+"

    def __init_subclass__(cls) -> None:
        if not hasattr(cls, "model"):
            return
        cls.queryset, cls.serializer_class = cls.model._default_manager.none(), cls.answer  # for the schema

        def list(self: TeamViews, page_size: int, cursor: Any = None, **lookups: Any) -> Response:
            objects = self.narrow(self.objects(), **lookups).defer(*cls.heavy_fields)
            return self.page(cls.brief_answer or cls.answer, objects, page_size=page_size, cursor=cursor)

        def retrieve(self: TeamViews) -> Response:
            return self.show(self.object())

        # Made for each subclass, so that each has its own shapes in the schema.
        brief = (cls.brief_answer or cls.answer)(many=True)
        cls.list = operation({200: brief}, query=cls.filters)(list)  # type: ignore[attr-defined]
        cls.retrieve = operation({200: cls.answer})(retrieve)  # type: ignore[attr-defined]

    @property
    def actor(self) -> Actor:
        assert isinstance(self.request.auth, Actor)
        return self.request.auth

    def objects(self) -> QuerySet[Any]:
        return self.actor.all(self.model)

    def narrow(self, objects: QuerySet[Any], **lookups: Any) -> QuerySet[Any]:
        return objects.filter(**lookups)

    def object(self) -> Any:
        return find(self.objects(), self.kwargs["id"])

    def show(self, shown: Owned, status: int = 200, **more: Any) -> Response:
        return Response({**shown_as(self.answer, shown), **more}, status)

    def page(self, answer: type[serializers.Serializer[Any]], objects: QuerySet[Any], **paging: Any) -> Response:
        shown, next = page_of(self.request, objects, **paging)
        return Response({"results": [shown_as(answer, each) for each in shown], "next": next})


def parent_filter(lookup: str | None = None) -> serializers.UUIDField:
    return serializers.UUIDField(required=False, source=lookup)


class JobQuery(PageQuery):
    status = serializers.ChoiceField(Job.Status.values, required=False)


class JobAnswer(Answer):
    status = serializers.ChoiceField(Job.Status.values)
    progress = serializers.FloatField()
    error = shaped(dict | None, help_text="`{code, detail}` once the job has failed.")
    started_at = serializers.DateTimeField(allow_null=True)
    finished_at = serializers.DateTimeField(allow_null=True)


class JobViews(TeamViews):
    def __init_subclass__(cls) -> None:
        super().__init_subclass__()

        def cancel(self: JobViews) -> Response:
            """Stop a job that is queued or running."""
            return self.show(cancel_job(self.actor, self.object()))

        route = operation({200: cls.answer}, role=Role.MEMBER)(cancel)
        cls.cancel = subroute("POST")(route)  # type: ignore[attr-defined]

    def accepted(self, job: Job, is_new: bool) -> Response:
        return self.show(job, 202 if is_new else 200)
