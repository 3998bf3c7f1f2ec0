"""The service's API over HTTP, with retries that cannot do a thing twice."""

import hashlib
import json
import os
import random
import re
import secrets
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date
from email.message import Message
from pathlib import Path
from typing import Any, BinaryIO

import httpx

from evalsvc.client.logins import saved_logins
from evalsvc.contract.answer import Json
from evalsvc.contract.listener import Listener
from evalsvc.contract.plans import Export
from evalsvc.limits import whole_number
from evalsvc.refusal import Misuse, Refusal, Unreachable

DEFAULT_URL = "http://127.0.0.1:8000"  # where `evalsvc serve` listens
PASSING_STATUSES = (429, 502, 503, 504)
RETRY_SECONDS = 90  # outlasts a restart, and the rate limit's minute
FIRST_CONTACT_SECONDS = 10  # a service that was never reached is more likely misspelt or not started
LONGEST_PAUSE = 10
TIMEOUT = httpx.Timeout(300, connect=10)


class NotLoggedIn(Misuse):
    """There is no token for the address."""


def without_credentials(url: httpx.URL) -> str:
    return str(url.copy_with(userinfo=b"", fragment=None))


def with_retries(
    attempt: Callable[[], httpx.Response], address: str, seconds: float | None, listener: Listener
) -> httpx.Response:
    """The first answer that is no passing failure, or else the last. `seconds` is None for the default patience."""
    pause, first_failure = 0.25, None
    while True:
        response, patience = None, RETRY_SECONDS if seconds is None else seconds
        try:
            response = attempt()
            if response.status_code not in PASSING_STATUSES:
                return response
            cause = f"it answers {response.status_code} {response.reason_phrase}"
        except httpx.RequestError as error:
            cause = re.sub(r"^\[Errno -?\d+\] ", "", str(error)).rstrip(".") or type(error).__name__
            if seconds is None and isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                patience = FIRST_CONTACT_SECONDS
        asked = response.headers.get("Retry-After", "") if response else ""
        wait = max(int(asked) if asked.isdecimal() else 0, pause * random.uniform(0.5, 1))
        now = time.monotonic()
        if now + wait > (first_failure or now) + patience:
            if response:
                return response
            raise Unreachable(f"No answer from {address}: {cause}.")
        if first_failure is None:
            first_failure = now
            listener.note(f"Waiting for {address}, for up to {patience:g} s: {cause}.")
        time.sleep(wait)
        pause = min(2 * pause, LONGEST_PAUSE)


def given(fields: Mapping[str, Any]) -> Json:
    """Without what the user left out, so that the defaults are the service's."""
    return {
        name: value
        for name, value in fields.items()
        if value is not None and not (isinstance(value, tuple | list | dict) and not value)
    }


def encode(body: object) -> bytes:
    return json.dumps(body, separators=(",", ":"), default=_plain).encode()


def _plain(value: Any) -> Any:
    """What a script has at hand besides JSON's own types: dates, and the numbers of NumPy and pandas."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise Misuse(f"A value of the type {type(value).__name__} cannot be sent. Give text, a number, a list or a dict.")


class _Keys(threading.local):
    """Each thread has its own, so that a client can be shared."""

    def __init__(self) -> None:
        self.seed: str | None = None
        self.posts: Counter[str] = Counter()


class Api:
    """Requests by route, such as `get("plans/", name="nightly")`, whose answers are plain JSON."""

    def __init__(self, url: str | None, token: str | None, retry_seconds: float | None, listener: Listener) -> None:
        self.address, self.token = _login(url, token)
        self.retry_seconds = whole_number("EVALSVC_RETRY_SECONDS") if retry_seconds is None else retry_seconds
        self.listener = listener
        self._keys = _Keys()
        headers = {"Authorization": f"Bearer {self.token}", "User-Agent": "evalsvc"}
        self._http = httpx.Client(base_url=f"{self.address}/api/v1/", headers=headers, timeout=TIMEOUT)

    @contextmanager
    def keyed(self, seed: str | None) -> Iterator[None]:
        """Within it, the same seed and the same requests give the same idempotency keys. None changes nothing."""
        if seed is None:
            yield
            return
        outer = self._keys.seed, self._keys.posts
        self._keys.seed, self._keys.posts = seed, Counter()
        try:
            yield
        finally:
            self._keys.seed, self._keys.posts = outer

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, route: str, *, retry: bool = True, **options: Any) -> httpx.Response:
        """A successful response. Raises `Refusal` or `Unreachable`."""
        seconds = self.retry_seconds if retry else 0
        response = with_retries(
            lambda: self._http.request(method, route, **options), self.address, seconds, self.listener
        )
        if self.retry_seconds is None:
            self.retry_seconds = RETRY_SECONDS
        if response.is_success:
            return response
        raise self._failure(response)

    def get(self, route: str, /, **query: Any) -> Json:
        return self.read(self.request("GET", route, params=given(query)))

    def each(self, route: str, /, **query: Any) -> Iterator[Json]:
        """A list's objects, page after page."""
        while True:
            page = self.get(route, **query)
            yield from page["results"]
            if not page["next"]:
                return
            # The cursor alone: behind a proxy `next` may name another host, which must not get the token.
            query["cursor"] = httpx.URL(page["next"]).params["cursor"]

    def stream(self, route: str, /, **query: Any) -> Iterator[bytes]:
        """A download, in pieces. Only its start is retried."""
        request = self._http.build_request("GET", route, params=given(query))

        def start() -> httpx.Response:
            response = self._http.send(request, stream=True)
            if not response.is_success:
                response.read()
            return response

        with closing(with_retries(start, self.address, self.retry_seconds, self.listener)) as response:
            if not response.is_success:
                raise self._failure(response)
            try:
                yield from response.iter_bytes()
            except httpx.RequestError as error:
                raise Unreachable(f"The download from {self.address} broke off: {error}.") from error

    def download(self, route: str, /, **query: Any) -> Export:
        response, headers = self.request("GET", route, params=given(query)), Message()
        headers["Content-Disposition"] = response.headers.get("Content-Disposition", "")
        return Export(Path(headers.get_filename() or "plan").name, response.content)

    def first(self, route: str, /, **query: Any) -> Json | None:
        return next(self.each(route, page_size=1, **query), None)

    def post(self, route: str, /, **fields: Any) -> Json:
        headers = {"Content-Type": "application/json", **self._key(route)}
        return self.read(self.request("POST", route, content=encode(given(fields)), headers=headers))

    def upload(self, route: str, files: Mapping[str, tuple[str, BinaryIO]], /, **fields: Any) -> Json:
        form = {name: value if isinstance(value, str) else json.dumps(value) for name, value in given(fields).items()}
        return self.read(self.request("POST", route, data=form, files=files, headers=self._key(route)))

    def patch(self, route: str, /, **fields: Any) -> Json:
        return self.read(self.request("PATCH", route, json=given(fields)))

    def read(self, response: httpx.Response) -> Json:
        if not isinstance(answer := _json_of(response), dict):
            raise Unreachable(f"{self.address} answers, but not as evalsvc does. Check EVALSVC_URL.")
        return answer

    def _key(self, route: str) -> dict[str, str]:
        if not self._keys.seed:
            return {"Idempotency-Key": secrets.token_hex()}
        self._keys.posts[route] += 1
        return {"Idempotency-Key": hashlib.sha256(encode([self._keys.seed, self._keys.posts[route]])).hexdigest()}

    def _failure(self, response: httpx.Response) -> Refusal:
        problem, status = _json_of(response), response.status_code
        if isinstance(problem, dict) and {"code", "detail"} <= problem.keys():
            code, detail = str(problem.pop("code")), str(problem.pop("detail"))
            if status < 500:
                return Refusal(status, code, detail, **problem)
            return Unreachable(
                f"{detail} (X-Request-ID {response.headers.get('X-Request-ID', 'unknown')})", status, code
            )
        answers = f"{self.address} answers {status} {response.reason_phrase}"
        if status == 413:
            return Refusal(status, "too_large", f"{answers}. A proxy before the service must allow larger requests.")
        if response.has_redirect_location:
            return Unreachable(f"{answers}, towards {response.headers['Location']}. The token follows no redirect.")
        return Unreachable(f"{answers}." if status in PASSING_STATUSES else f"{answers}, and not as evalsvc does.")


def _login(url: str | None, token: str | None) -> tuple[str, str]:
    """The address and the token. A saved token goes to its own address only, and no other token goes there unasked."""
    given = (os.environ.get("EVALSVC_TOKEN", "") if token is None else token).strip()
    saved = saved_logins() if token is None and not given else {}
    usual = os.environ.get("EVALSVC_URL", next(reversed(saved), DEFAULT_URL))
    address = service_address(usual, "EVALSVC_URL") if url is None else service_address(url, "`url`")
    what, secret = "EVALSVC_TOKEN" if token is None else "`token`", given or saved.get(address)
    if not secret:
        raise NotLoggedIn(f"{what} is not set, and no login to {address} is saved. Run `evalsvc login`.")
    if not (secret.isascii() and secret.isprintable()):
        raise Misuse(f"{what} is not a token. The admin makes one, and so does `evalsvc bootstrap`.")
    return address, secret


def service_address(text: str, what: str) -> str:
    """Also from the address of a page, as people copy it."""
    return re.sub(r"/(api/v1|admin(/.*)?)$", "", without_credentials(web_address(text.strip(), what)).rstrip("/"))


def web_address(text: str, what: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise Misuse(f"{what} is not an address: {error}") from error
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise Misuse(f"{what} must be an address such as https://example.org or {DEFAULT_URL}.")
    return url


def _json_of(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None
