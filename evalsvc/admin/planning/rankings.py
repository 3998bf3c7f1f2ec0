"""Rankings: every task's range against the threshold."""

from functools import partial

from django import forms
from django.http import HttpRequest, HttpResponse

from evalsvc.admin.charts.plot import Plot
from evalsvc.admin.charts.ranking import correlation_axis, range_strip, ranking_chart
from evalsvc.admin.kit.base import BY_JOB_STATUS, JobAdmin
from evalsvc.admin.kit.choices import snapshot_choices
from evalsvc.admin.kit.display import link, two_places, whole
from evalsvc.admin.kit.forms import ActForm
from evalsvc.admin.kit.lists import BY_SNAPSHOT, CREATED, STATUS, Column, figure
from evalsvc.admin.kit.pages import TASKS_A_PAGE, act, form_page, page, paginate
from evalsvc.admin.kit.responses import render_page
from evalsvc.api.rankings import RankingCreateSerializer
from planner.method.fit.ranking import DEFAULT_DRAWS, DEFAULT_THRESHOLD
from planner.models import Ranking
from planner.rankings import start_ranking


class AnalysisForm(ActForm):
    repeatable = True  # The same request finds the job that the team already has.

    snapshot = forms.ChoiceField()
    seed = forms.IntegerField(required=False, initial=0, help_text="The same seed gives the same figures.")

    def prepare(self) -> None:
        self.set_choices("snapshot", snapshot_choices(self.actor, self["snapshot"].value()))


class RankingForm(AnalysisForm):
    serializer_class = RankingCreateSerializer
    advanced = ("draws", "threshold", "min_runs", "seed")

    draws = forms.IntegerField(required=False, initial=DEFAULT_DRAWS, help_text="More leave fewer tasks borderline.")
    threshold = forms.FloatField(
        required=False, initial=DEFAULT_THRESHOLD, help_text="The correlation that a task's 5th percentile must reach."
    )
    min_runs = forms.IntegerField(
        label="Runs in a complete cell", required=False, help_text="By default, the commonest number."
    )


class RankingAdmin(JobAdmin):
    about = "A snapshot's tasks, in order of how reliably one run of each tracks the full benchmark."
    empty = "Rank a snapshot's tasks, and the budget planner can buy the best of them."
    add_label = "Rank tasks"
    search_fields = ("snapshot__name",)
    list_filter = (BY_SNAPSHOT, BY_JOB_STATUS)
    list_select_related = ("snapshot",)
    list_defer = ("tasks",)
    list_display = (
        Column("Ranking", link),
        STATUS,
        figure("Threshold", "threshold", two_places),
        figure("Clear it", "cleared_count", whole),
        figure("Borderline", "borderline_count", whole),
        CREATED,
    )

    @act(detail=False)
    def add_page(self, request: HttpRequest) -> HttpResponse:
        return form_page(
            request,
            RankingForm.from_request(request),
            start_ranking,
            then=partial(self.redirect_to_job, request),
            template="analysis_form",
            title="Rank tasks",
            about="One run of every configuration is drawn many times over, and set against the full scores.",
            submit="Rank",
            back=Ranking,
        )

    @page()
    def change_page(self, request: HttpRequest, ranking: Ranking) -> HttpResponse:
        records, wanted = ranking.records(), request.GET.get("q", "").strip().casefold()
        shown = paginate(request, [record for record in records if wanted in record.task.casefold()], TASKS_A_PAGE)
        axis = correlation_axis(records, ranking.threshold)
        return render_page(
            request,
            "ranking",
            title=f"Ranking of {ranking.snapshot}",
            ranking=ranking,
            page=shown,
            rows=[(record, range_strip(record, axis, ranking.threshold)) for record in shown],
            chart=ranking_chart(records, axis, ranking.threshold),
            ruler=Plot(axis).ruler(),
        )
