from evalsvc.celery import app
from planner.snapshots import uploads


@app.task
def discard_leftovers() -> None:
    uploads.discard_leftovers()
