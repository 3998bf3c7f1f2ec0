"""Snapshots: the upload, and what was imported."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse

from evalsvc.core.jobs.queueing import require_done
from evalsvc.core.models import Job
from evalsvc.refusal import Refusal
from evalsvc.web.admin.base import BY_JOB_STATUS, JobAdmin
from evalsvc.web.admin.charts.ranking import task_chart
from evalsvc.web.admin.display import link, whole, with_note
from evalsvc.web.admin.forms import ActForm, Headers, as_id
from evalsvc.web.admin.lists import CREATED, STATUS, Column, figure
from evalsvc.web.admin.pages import act, form_page, page, paged, show
from evalsvc.web.admin.session import actor_of
from planner.api.snapshots import NewSnapshot
from planner.models import Defect, Snapshot
from planner.snapshots.importing import import_snapshot
from planner.snapshots.reading import task_cells

TASKS_A_PAGE = 200


class SnapshotForm(ActForm):
    shape = NewSnapshot
    advanced = ("tasks_file", "columns", "source_url", "source_sha256")

    file = forms.FileField(
        label="Trials",
        allow_empty_file=True,
        help_text="A table with a row for each trial (task, model, effort, score, cost), or DeepSWE's trials.json.",
    )
    name = forms.CharField(help_text="What the team calls this benchmark and release.")
    tasks_file = forms.FileField(label="Task details", required=False, help_text="DeepSWE's tasks.json, for titles.")
    columns = Headers("task=instance_id, cost_usd=spend")
    source_url = forms.CharField(label="Source address", required=False, help_text="Where it was published.")
    source_sha256 = forms.CharField(
        label="Source SHA-256", required=False, help_text="For a converted file, the hash of the original."
    )


class SnapshotAdmin(JobAdmin):
    about = "Published trials, as they were imported. A snapshot is never edited or merged."
    empty = "Import a benchmark's published trials to learn which of its tasks are worth paying for."
    add_label = "Import trials"
    search_fields = ("name", "file_name", "sha256")
    list_filter = (BY_JOB_STATUS,)
    list_display = (
        Column("Name", lambda snapshot: with_note(link(snapshot), snapshot.file_name), "name"),
        STATUS,
        figure("Trials", "trial_count", whole),
        figure("Tasks", "task_count", whole),
        figure("Configurations", "configuration_count", whole),
        CREATED,
    )

    @act(of_object=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            SnapshotForm.of(request),
            lambda **fields: self.started(request, *import_snapshot(actor_of(request), **fields)),
            title="Import trials",
            about="Trials that someone has published show which tasks track the full benchmark, and what they cost.",
            submit="Import",
            back=Snapshot,
        )

    @page()
    def change_page(self, request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
        tasks = snapshot.tasks.defer("runs").filter(name__icontains=request.GET.get("q", "").strip()[:200])
        return show(
            request,
            "snapshot",
            title=snapshot.name,
            snapshot=snapshot,
            configurations=snapshot.configurations.defer("cells").order_by("-full_score"),
            page=paged(request, tasks, TASKS_A_PAGE),
            rankings=snapshot.rankings.defer("tasks")[:5],
        )

    @page()
    def task_page(self, request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
        """The name is in the query, since it may hold slashes and dots."""
        require_done(snapshot)
        name = request.GET.get("name", "")
        if not (task := snapshot.tasks.filter(name=name).first()):
            raise Refusal(404, "not_found", f"This snapshot has no task {name[:200]}.")
        rankings = snapshot.rankings.filter(status=Job.Status.DONE)
        ranking: Any = rankings.filter(pk=as_id(request.GET.get("ranking"))).first() or rankings.first()
        record = next((record for record in ranking.records() if record.task == name), None) if ranking else None
        cells = sorted(task_cells(task), key=lambda cell: -cell["full_score"])
        return show(
            request,
            "task",
            title=name,
            snapshot=snapshot,
            task=task,
            ranking=ranking,
            record=record,
            cells=cells,
            chart=task_chart(cells, record, (ranking or snapshot).min_runs or 1),
            defect=actor_of(request).all(Defect).filter(task=name).exclude(status=Defect.Status.WITHDRAWN).first(),
        )
