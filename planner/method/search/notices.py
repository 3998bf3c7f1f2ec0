"""The warnings of a search."""

from collections.abc import Iterator

from evalsvc.contract.notice import Notice
from evalsvc.refusal import listing
from planner.method.search.request import SearchRequest
from planner.method.search.result import SearchResult


def notices(result: SearchResult, request: SearchRequest, without_headroom: list[str]) -> tuple[Notice, ...]:
    return (*_about_luck(result, request), *_about_plan(result, without_headroom))


def _about_luck(result: SearchResult, request: SearchRequest) -> Iterator[Notice]:
    if not request.chance_checks:
        return
    chance = result.chance_detectability
    if chance is None:
        yield Notice(
            "chance_unknown",
            "With the runs dealt at random between the two configurations the request could not be met, so it is "
            "unknown how well chance would do. Lower headroom or min_tasks, or raise the budget.",
        )
    elif chance.as_good:
        yield Notice(
            "chance_does_as_well",
            f"Chance does as well as this plan: with the runs dealt at random between the two configurations, "
            f"{chance.as_good} of {chance.checks} searches reached its detectability of {result.detectability:.2f} "
            f"(their median was {chance.median:.2f}). Its tasks may have been chosen for their noise. "
            "Choose a contrast that differs more, or plan from a ranking.",
        )
    if result.replicated_difference is None:
        yield Notice(
            "not_replicated",
            "The difference could not be measured on held-out runs: the request cannot be met on half of the runs "
            "of the tasks that have 4 or more of both configurations. Expect less than the planned difference.",
        )


def _about_plan(result: SearchResult, without_headroom: list[str]) -> Iterator[Notice]:
    if result.detectability < 1:
        yield Notice(
            "not_detectable",
            f"Detectability is {result.detectability:.2f}, below 1: even the published difference would not be "
            "significant on this plan. Raise the budget or max_repetitions, or choose a contrast that differs more.",
        )
    if not result.optimal:
        yield Notice(
            "not_proven",
            f"The search stopped after {result.states:,} states. No plan exceeds a detectability of "
            f"{result.ceiling:.4g}, and this one is within {result.gap:.2%} of that. Raise state_limit to go further.",
        )
    if without_headroom:
        yield Notice(
            "required_without_headroom",
            f"The reference scores too close to 0 or 1 on {listing(without_headroom)} to show a change both ways. "
            "Only require keeps such a task in the plan.",
        )
    if pooled := [task.task for task in result.tasks if task.pooled_variance]:
        yield Notice(
            "pooled_variance",
            f"Neither configuration's score varies on {listing(pooled)}, so the variance of the other "
            "configurations stands in. Exclude a task if you do not want to rely on that.",
        )
