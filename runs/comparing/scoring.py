"""Puts two arms on one scoring, since another way of scoring would pass for a change in the agent."""

from collections.abc import Iterable
from dataclasses import replace

from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.wording import counted
from evalsvc.readers.results.scorings import scored_differently, scoring_of
from evalsvc.refusal import Refusal, listing
from runs.results.pools import Pool


def on_one_scoring(baseline: Pool, candidate: Pool) -> tuple[tuple[Pool, Pool], list[Notice]]:
    """Where one arm counts a task's tests and the other says only whether it was solved, both are judged on the latter.

    Any other difference is refused.
    """
    _refuse_other_scales(baseline, candidate)
    _refuse_uneven_zeros(baseline, candidate)
    _refuse_uneven_zeros(candidate, baseline)
    if not (differing := scored_differently(baseline.results, candidate.results)):
        return (baseline, candidate), []
    if not _all_say_if_solved(r for r in (*baseline.results, *candidate.results) if r.task in differing):
        before, after = (
            listing(sorted({way for ways in side for way in ways})) for side in zip(*differing.values(), strict=True)
        )
        detail = (
            f"The arms were scored in different ways, which alone makes a difference: the baseline by {before}, and "
            f"the candidate by {after}, in {listing(sorted(differing))}. Submit both with the same `scorer`."
        )
        raise Refusal.conflict("scored_differently", detail, tasks=sorted(differing))
    detail = (
        f"In {counted(len(differing), 'task')}, one arm has the share of tests passed and the other only whether the "
        f"task was solved: {listing(sorted(differing))}. Both arms are judged there on whether it was solved, so their "
        "scores may differ from those of their runs. Score both in one way to use the finer figure."
    )
    tasks = frozenset(differing)
    pools = replace(baseline, all_or_nothing=tasks), replace(candidate, all_or_nothing=tasks)
    return pools, [Notice("scored_differently", detail)]


def _all_say_if_solved(results: Iterable[Result]) -> bool:
    """Whether the results differ only as counts of tests differ from one bare reward of 0 or 1."""
    bare = [result for result in results if scoring_of(result) and not result.total]
    is_binary = all(result.reward_only and result.score in (0, 1) for result in bare)
    return is_binary and len(set(map(scoring_of, bare))) == 1


def _refuse_other_scales(*pools: Pool) -> None:
    if len(scales := list(dict.fromkeys(run.scale for pool in pools for run in pool.runs))) > 1:
        detail = (
            f"The runs were read on different scales, which alone makes a difference: "
            f"{' and '.join(scale or 'none' for scale in scales)}. Submit all with the same `scale`."
        )
        raise Refusal.conflict("scored_differently", detail, scales=scales)


def _refuse_uneven_zeros(strict: Pool, lenient: Pool) -> None:
    asked = {error for run in strict.runs for error in run.errors_as_zero}
    zeroed = {result.error for result in strict.results if result.score == 0 and result.error in asked}
    left_out = {result.error for ledger in lenient.ledgers for result in ledger.uncounted if result.error}
    if errors := sorted(left_out & zeroed):
        detail = (
            f"One arm counts the error {listing(errors)} as a zero and the other leaves it out, which alone makes a "
            "difference. Submit both with the same `errors_as_zero`."
        )
        raise Refusal.conflict("scored_differently", detail, error_types=errors)
