"""For `evalsvc manage shell`: fills a service's database far faster than submissions could."""

from evalsvc.core.models import Event
from runs.models import Run
from tests.evalsvc.web.admin.growing import copies


def copy_the_newest_run(count):
    run = Run.objects.first()
    submission, event = run.submissions.get(), Event.objects.get(subject=run.pk)
    for _ in range(count // 1000):
        runs = copies(run, [{}] * 1000)
        copies(submission, ({"run_id": each.pk} for each in runs))
        copies(event, ({"subject": each.pk} for each in runs))
