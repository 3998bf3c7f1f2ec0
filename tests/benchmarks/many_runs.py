"""For `evalsvc manage shell`: fills a service's database far faster than submissions could."""

from django.db import connection, transaction

from evalsvc.core.models import Event
from runs.models import Run
from runs.results.rows import COLUMNS
from tests.evalsvc.admin.growing import copies
from tests.evalsvc.admin.visiting import logged_in


def copy_the_newest_run(count):
    run = Run.objects.first()
    submission, event = run.submissions.get(), Event.objects.get(subject=run.pk)
    own = ", ".join(f"r.{name}" for name in COLUMNS[1:])
    with connection.cursor() as cursor:
        for start in range(0, count, 1000):
            with transaction.atomic():
                runs = copies(run, [{}] * min(1000, count - start))
                copies(submission, ({"run_id": each.pk} for each in runs))
                copies(event, ({"subject": each.pk} for each in runs))
                cursor.execute(
                    f"INSERT INTO runs_resultrow ({', '.join(COLUMNS)}) SELECT runs_run.id, {own} "
                    "FROM runs_run, runs_resultrow r WHERE runs_run.id >= %s AND r.run_id = %s ORDER BY 1, 2",
                    [min(each.pk for each in runs).hex, run.pk.hex],
                )
        if connection.vendor == "postgresql":
            cursor.execute("ANALYZE")  # as its own upkeep would, had they come one by one


def log_in():
    """The key of a new session of the owner's."""
    return logged_in("owner").session.session_key
