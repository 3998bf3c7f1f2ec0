"""What happens to a screen: it is designed, takes results, and is given its bundle's verdict."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
from django.conf import settings

from evalsvc.contract.result import Result
from evalsvc.contract.screen import Effect, ScreenPreview
from evalsvc.contract.task_names import name_among
from evalsvc.contract.wording import counted
from evalsvc.core.acting import Actor
from evalsvc.core.events import record
from evalsvc.readers.results.freshness import uncounted
from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, results_from_json
from evalsvc.refusal import Refusal, listing
from planner.method.screen.analysis import bundle_of, least_effect
from planner.method.screen.progress import Progress
from planner.method.stages import cost_of
from planner.method.trials import split_configuration
from planner.models import Plan
from planner.plans.levels import measure_for
from planner.rates import PriceList
from runs.models import Comparison, Screen, ScreenSubmission
from runs.models.standing import latest_baseline
from runs.results.configurations import configuration_for, harness_named
from runs.results.ledger import NO_ATTEMPTS
from runs.screens.replaying import combination_of, names_in, progress_of, remaining_in, results_of


def _designed(plan: Plan, configuration: str, changes: Sequence[str], repeat: int, seed: int) -> Progress:
    if len(set(changes)) < len(changes):
        raise Refusal.malformed("invalid_request", "Two changes have one name. Give each once.", field="changes")
    settings.LIMITS.check("plan_results", plan.results_per_run * repeat, "pairs in a screen", "Lower `repeat`.")
    return Progress.begin(measure_for(plan, configuration), changes, repeat, seed)


def preview_screen(
    actor: Actor,
    *,
    plan: Plan,
    harness: str,
    changes: Sequence[str],
    configuration: str | None = None,
    repeat: int = 1,
    seed: int = 0,
) -> ScreenPreview:
    """The price is the baseline's, if there is one, or else the published one."""
    configuration = configuration_for(plan, configuration, harness)
    progress = _designed(plan, configuration, changes, repeat, seed)
    baseline, pairs = latest_baseline(actor, plan, harness, configuration or None), progress.pairs
    run_usd = (baseline and baseline.whole_run_usd) or cost_of(plan.repetitions, plan.prices)
    return ScreenPreview(
        pairs=len(pairs),
        call_count=len({(each, pair.is_early) for pair in pairs for each in (pair.first, pair.second)}),
        remaining=remaining_in(progress),
        combinations=tuple(names_in(changes, each) for each in progress.open_slots(of_all_steps=True)),
        estimated_cost_usd=2 * repeat * run_usd if run_usd else None,
        least_detectable_effect=least_effect(progress.measure, [pair.task for pair in pairs]),
        noise_is_known=progress.measure.response is not None,
    )


def create_screen(
    actor: Actor,
    *,
    plan: Plan,
    harness: str,
    changes: Sequence[str],
    name: str = "",
    configuration: str | None = None,
    repeat: int = 1,
    seed: int = 0,
    key: str = "",
    base: str = "",
) -> Screen:
    """With a `key` that a screen has already, that screen is the answer."""
    configuration = configuration_for(plan, configuration, harness)
    progress = _designed(plan, configuration, changes, repeat, seed)
    name = name or listing(changes, 3)[: settings.LIMITS.name_length]
    fields = {"configuration": configuration, "repeat": repeat, "seed": seed, "key": key, "base": base}
    screen = Screen(**actor.stamp, **fields, name=name, plan=plan)
    _write_down(screen, progress)
    with actor.writing(lock_team=True):
        if key and (same := actor.all(Screen).filter(key=key).first()):
            if (same.plan_id, same.names) != (plan.pk, list(changes)):
                raise Refusal.conflict("key_reused", f"The screen {same} has this `key`, with another plan or changes.")
            return same
        screen.harness = harness_named(actor, harness)
        screen.save(force_insert=True)
        detail = f"The screen {screen} began, with {counted(len(changes), 'change')}."
        record("screen.started", screen, detail, by=actor, plan_name=plan.name)
    return screen


def add_results(
    actor: Actor,
    screen: Screen,
    *,
    changes: Sequence[str],
    results: object,
    errors_as_zero: Collection[str] = (),
    ignore_other_tasks: bool = False,
) -> Screen:
    """Of the combination in which `changes` are on. A result that it has already, or does not need, is left out."""
    combination, plan = combination_of(screen, changes), screen.plan
    read = _in_plan(plan, results_from_json(results, limits=settings.LIMITS), ignore_other_tasks)
    with actor.writing():
        screen = _locked(actor, screen)
        progress, earlier = progress_of(screen), list(results_of(screen))
        _refuse_changed_tasks(earlier, read)
        known = {
            (each.get("id"), "score" in each)
            for each in earlier
            if each["changes"] == names_in(screen.names, combination)
        }
        if stored := list(_placed(screen, progress, combination, read, set(errors_as_zero) - NO_ATTEMPTS, known)):
            settings.LIMITS.check(
                "upload_results", len(earlier) + len(stored), "results in one screen, errors included"
            )
            position = screen.submissions.count()
            ScreenSubmission.objects.create(
                **actor.stamp, screen=screen, position=position, combination=combination, results=stored
            )
            screen.cost_usd = math.fsum(each.get("cost_usd", 0) for each in (*earlier, *stored)) or None
            screen.metric_names = sorted(
                {*screen.metric_names, *(name for each in stored for name in each.get("metrics", ()))}
            )
            progress.advance()
            _save(actor, screen, progress)
    return screen


def skip_missing(actor: Actor, screen: Screen) -> Screen:
    """Ends the step without the attempts that it lacks. Only whole pairs count."""
    with actor.writing():
        screen = _locked(actor, screen)
        if screen.status == Screen.Status.RUNNING:
            progress = progress_of(screen)
            progress.advance(without_the_rest=True)
            _save(actor, screen, progress)
    return screen


def set_comparison(actor: Actor, screen: Screen, *, comparison: Comparison) -> Screen:
    """The verdict on its bundle, from fresh runs."""
    with actor.writing():
        screen = _locked(actor, screen)
        if not screen.bundle:
            raise Refusal.conflict("no_bundle", f"The screen {screen} has no bundle, so no verdict belongs to it.")
        if (comparison.plan.protocol, comparison.harness_id) != (screen.plan.protocol, screen.harness_id):
            raise Refusal.conflict("plan_changed", "That comparison is of another plan or harness than the screen.")
        screen.comparison = comparison
        screen.save(update_fields=["comparison"])
    return screen


def _locked(actor: Actor, screen: Screen) -> Screen:
    fresh = actor.all(Screen).select_for_update(no_key=True).get(pk=screen.pk)
    fresh.plan = screen.plan
    return fresh


def _in_plan(plan: Plan, results: Sequence[Result], ignore_others: bool) -> list[Result]:
    named = [
        replace(each, task=name_among(each.task, plan.repetitions, each.aliases), aliases=None) for each in results
    ]
    others = sorted({each.task for each in named if each.task not in plan.repetitions and each.error != NO_RESULT})
    if others and not ignore_others:
        detail = f"These tasks are not in the plan: {listing(others)}. Correct the names, or set ignore_other_tasks."
        raise Refusal.impossible("task_not_in_plan", detail, tasks=others)
    return [each for each in named if each.task in plan.repetitions]


def _refuse_changed_tasks(earlier: Sequence[dict[str, Any]], results: Sequence[Result]) -> None:
    checksums = {each["task"]: each["checksum"] for each in earlier if "checksum" in each}
    if changed := sorted({r.task for r in results if r.checksum and checksums.get(r.task, r.checksum) != r.checksum}):
        detail = f"The content of {listing(changed)} differs between combinations. Leave out the change that edits it."
        raise Refusal.conflict("task_content_changed", detail, tasks=changed)


def _placed(
    screen: Screen,
    progress: Progress,
    combination: int,
    results: Sequence[Result],
    zeros: Collection[str],
    known: set[tuple[str | None, bool]],
) -> Iterator[dict[str, Any]]:
    """Puts each result into an open slot of its task. `known` are the stored ids, each with whether it counts."""
    prices, (own_model, _) = PriceList(screen.team_id), split_configuration(screen.configuration)
    by_task = defaultdict(list)
    for slot in progress.open_slots().get(combination, ()):
        by_task[slot.task].append(slot)
    for result in results:
        if result.cached:
            result = uncounted(result, CACHED_REPEAT)
        elif result.score is None and result.error in zeros:
            result = replace(result, score=result.withheld_score or 0.0)
        is_known = result.id and known & {(result.id, True), (result.id, result.score is not None)}
        if is_known or not (slots := [slot for slot in by_task[result.task] if slot.is_open]):
            continue
        known.add((result.id, result.score is not None))
        by_rate = None if result.cost_usd else prices.cost(result.model or own_model, result.metrics)
        slot = min(slots, key=lambda slot: slot.tries)
        slot.take(result.score, by_rate or result.cost_usd)
        yield (
            result.as_json() | {"pair": slot.pair} | ({"cost_usd": by_rate, "priced_by_rate": True} if by_rate else {})
        )


def _write_down(screen: Screen, progress: Progress) -> None:
    so_far = [
        Effect(name=name, finding="broken" if at in progress.broken else None) for at, name in enumerate(progress.names)
    ]
    screen.changes = msgspec.to_builtins(progress.effects or so_far)
    screen.design = [list(pair) for pair in progress.pairs]
    screen.progress = {name: getattr(progress, name) for name in ("start", "step", "is_early", "broken")}
    screen.pairs = len(progress.whole_pairs()) if progress.effects else len(progress.pairs) - progress.start
    if progress.effects:
        screen.status, screen.bundle = Screen.Status.DONE, bundle_of(progress.effects)


def _save(actor: Actor, screen: Screen, progress: Progress) -> None:
    _write_down(screen, progress)
    screen.save()
    if progress.effects:
        detail = f"The screen {screen} ended. {screen.summary}"
        record("screen.finished", screen, detail, by=actor, plan_name=screen.plan.name, bundle=screen.bundle)
