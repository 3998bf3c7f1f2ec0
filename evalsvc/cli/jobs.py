"""Waiting for a worker."""

import time

from evalsvc.cli import terminal
from evalsvc.cli.client import Client, Json
from evalsvc.refusal import Refusal

DOING = {"snapshots": "Importing", "rankings": "Ranking", "searches": "Searching", "backtests": "Backtesting"}
UNDER_WAY = ("queued", "running")
LONG_QUEUE_SECONDS = 30


def wait_for(client: Client, kind: str, job: Json) -> Json:
    """The job once it is done. Its failure is a refusal."""
    if job["status"] in UNDER_WAY:
        try:
            job = _poll(client, kind, job)
        except KeyboardInterrupt:
            terminal.suggest("The job goes on. To stop it", f"evalsvc cancel {job['id']}")
            raise
    if job["status"] == "done":
        return job
    error = job["error"] or {"code": job["status"], "detail": "The job was cancelled. Start it again if it is needed."}
    raise Refusal.impossible(error["code"], error["detail"], **error | job)


def _poll(client: Client, kind: str, job: Json) -> Json:
    pause, complain_at = 0.05, time.monotonic() + LONG_QUEUE_SECONDS
    with terminal.progress(DOING[kind]) as advance:
        while job["status"] in UNDER_WAY:
            time.sleep(pause)
            pause = min(1.3 * pause, 1)
            job = client.get(f"{kind}/{job['id']}/")
            advance(job["progress"])
            if job["status"] == "queued" and time.monotonic() > complain_at:
                terminal.note(f"The job is still queued. {client.address}/readyz says whether a worker is alive.")
                complain_at = float("inf")
    return job
