"""Screens: the forest plot, the bundle, and the attempts behind an effect."""

from collections import defaultdict
from typing import Any

from django.http import HttpRequest, HttpResponse

from evalsvc.admin.charts.plot import as_change, as_points
from evalsvc.admin.charts.screen import forest
from evalsvc.admin.kit.base import TeamAdmin
from evalsvc.admin.kit.display import NONE, badge, dollars, link, when, whole, with_note
from evalsvc.admin.kit.lists import BY_SETTING, PLAN_BULK, Column
from evalsvc.admin.kit.pages import page, paginate
from evalsvc.admin.kit.responses import render_page
from evalsvc.api.results import download_results
from evalsvc.contract.screen import LEGEND, table_of
from runs.models import Run, Screen
from runs.reports.exporting import Export
from runs.screens.replaying import results_of

PAIRS_A_PAGE = 50


def _outcome(screen: Screen) -> str:
    if screen.status == Screen.Status.RUNNING:
        return badge("unfinished")
    return with_note(badge(screen.decision) if screen.decision else NONE, ", ".join(screen.bundle) or "Empty")


class ScreenAdmin(TeamAdmin):
    about = "Many changes, judged at once."
    empty = "Run “evalsvc screen” in your repository, on branches, patches, paths to remove or switches."
    search_fields = ("name", "plan__name")
    list_filter = BY_SETTING
    list_select_related = ("plan", "harness", "comparison")
    list_defer = (*PLAN_BULK, "design", "comparison__tasks")
    list_display = (
        Column("Name", lambda row: with_note(link(row), when(row.created_at)), "name"),
        Column("Bundle", _outcome),
        Column("Changes", lambda row: whole(len(row.changes)), css="number"),
        Column("Cost", lambda row: dollars(row.cost_usd), css="number"),
        Column("Plan", lambda row: with_note(link(row.plan), row.harness.name)),
    )

    @page()
    def change_page(self, request: HttpRequest, screen: Screen) -> HttpResponse:
        effects = screen.effects
        score_ruler, scores = forest(effects, as_points)
        cost_ruler, costs = forest([each.cost for each in effects], as_change)
        return render_page(
            request,
            "screen",
            title=screen.name,
            screen=screen,
            legend=LEGEND,
            rows=list(zip(effects, table_of(effects).rows, scores, costs, strict=True)),
            score_ruler=score_ruler,
            cost_ruler=cost_ruler if any(each.cost for each in effects) else None,
            told=screen.comparison and screen.comparison.presentation,
        )

    @page()
    def download_page(self, request: HttpRequest, screen: Screen) -> Any:
        return download_results(Export(Run.objects.none(), screens=Screen.objects.filter(pk=screen.pk)), "csv")

    @page()
    def attempts_page(self, request: HttpRequest, screen: Screen) -> HttpResponse:
        name = given if (given := request.GET.get("change")) in screen.names else screen.names[0]
        shown = paginate(request, _pairs_of(screen, name), PAIRS_A_PAGE)
        return render_page(
            request, "screen_attempts", title=f"Attempts behind “{name}”", screen=screen, name=name, page=shown
        )


def _pairs_of(screen: Screen, name: str) -> list[dict[str, Any]]:
    """Each with its task and its attempts with and without the change. Those that differ most come first."""
    change = screen.names.index(name)
    start = 0 if change in screen.progress["broken"] else screen.progress["start"]
    pairs: dict[int, dict[str, Any]] = defaultdict(lambda: {"sides": ([], [])})
    for result in results_of(screen):
        _, first, second, _ = screen.design[result["pair"]]
        if result["pair"] >= start and (first | second) >> change & 1:
            pairs[result["pair"]]["task"] = result["task"]
            pairs[result["pair"]]["sides"][name not in result["changes"]].append(result)
    for pair in pairs.values():
        on, off = (side[-1].get("score") if side else None for side in pair["sides"])
        pair["difference"] = None if on is None or off is None else on - off
    return sorted(pairs.values(), key=lambda pair: -abs(pair["difference"] or 0))
