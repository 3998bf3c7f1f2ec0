"""`Idempotency-Key`: a repeat gets the first answer, whose receipt was committed together with its effect."""

import hashlib
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from django.core.files.uploadedfile import UploadedFile
from django.db import IntegrityError
from django.http import HttpResponse
from django.utils.datastructures import MultiValueDict
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from evalsvc.core.acting import Actor, digest
from evalsvc.core.models import Receipt
from evalsvc.refusal import Refusal


def answer_once(actor: Actor, request: Request, key: str, respond: Callable[[], Response]) -> HttpResponse:
    key_digest, request_digest = digest(request.path, key), digest(_fields(request.data))
    if first := _first_answer(actor, key_digest, request_digest):
        return first
    try:
        with ExitStack() as actor.commit_later:
            response = respond()
            receipt = Receipt.objects.create(
                member=actor.member,
                key_digest=key_digest,
                request_digest=request_digest,
                status=response.status_code,
                body=JSONRenderer().render(response.data),
            )
    except (IntegrityError, Refusal):
        # A twin of this request may have committed meanwhile, and be the cause.
        if first := _first_answer(actor, key_digest, request_digest):
            return first
        raise
    return _response(receipt)


def _first_answer(actor: Actor, key_digest: str, request_digest: str) -> HttpResponse | None:
    receipt = Receipt.objects.filter(member=actor.member, key_digest=key_digest).first()
    if receipt is None:
        return None
    if receipt.request_digest != request_digest:
        detail = "This Idempotency-Key was used with other fields or files. Use a new key for a new request."
        raise Refusal.impossible("idempotency_key_reused", detail)
    response = _response(receipt)
    response["Idempotent-Replayed"] = "true"
    return response


def _response(receipt: Receipt) -> HttpResponse:
    return HttpResponse(bytes(receipt.body), status=receipt.status, content_type="application/json")


def _fields(data: Any) -> Any:
    if not isinstance(data, MultiValueDict):
        return data
    return {name: [_content(value) for value in values] for name, values in data.lists()}


def _content(value: Any) -> Any:
    if not isinstance(value, UploadedFile):
        return value
    sha256 = hashlib.file_digest(value.file, "sha256").hexdigest()  # type: ignore[arg-type]
    value.seek(0)
    return {"sha256": sha256}
