"""Load on a running service, and what it costs the service."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from types import SimpleNamespace

import psutil

CLIENTS = 8


class Connection:
    """Far lighter than httpx, which matters where clients and server share two cores."""

    def __init__(self, port, prefix, headers=()):
        self.http, self.prefix = HTTPConnection("127.0.0.1", port, timeout=120), prefix
        self.headers = {"Content-Type": "application/json", **dict(headers)}

    @classmethod
    def to(cls, service):
        return cls(service.port, "/api/v1/", {"Authorization": f"Bearer {service.environment['EVALSVC_TOKEN']}"})

    def send(self, route, body=None):
        """The answer's bytes."""
        self.http.request("POST" if body else "GET", self.prefix + route, body and json.dumps(body), self.headers)
        response = self.http.getresponse()
        content = response.read()
        assert response.status in (200, 201), content
        return content

    def close(self):
        self.http.close()


def rate(connect, act, *, seconds=float("inf"), times=10**9):
    """Acts a second, from `CLIENTS` clients that repeat `act(connection)` for `seconds`, or `times` in all."""
    start = time.perf_counter()

    def repeat(_):
        done = 0
        with closing(connect()) as connection:
            while done < times // CLIENTS and time.perf_counter() - start < seconds:
                act(connection)
                done += 1
        return done

    with ThreadPoolExecutor(CLIENTS) as pool:
        return sum(pool.map(repeat, range(CLIENTS))) / (time.perf_counter() - start)


def megabytes(service):
    """The proportional set size of all its processes."""
    total = 0
    for process in service.processes():
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


@contextmanager
def watched(service):
    """Once the block has ended, the yielded object has its `seconds` and the service's `peak` megabytes."""
    used, stop = SimpleNamespace(peak=megabytes(service)), threading.Event()

    def sample():
        while not stop.wait(0.2):
            used.peak = max(used.peak, megabytes(service))

    sampler = threading.Thread(target=sample)
    sampler.start()
    start = time.perf_counter()
    try:
        yield used
    finally:
        used.seconds = time.perf_counter() - start
        stop.set()
        sampler.join()
        used.peak = max(used.peak, megabytes(service))
