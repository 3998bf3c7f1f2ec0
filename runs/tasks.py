from evalsvc.celery import app
from runs.baselines.schedules import open_due_rebaselines


@app.task
def open_rebaselines() -> None:
    open_due_rebaselines()
