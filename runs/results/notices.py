"""A run's own warnings."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

from evalsvc.contract.notice import Notice
from evalsvc.contract.result import Result
from evalsvc.contract.scales import scale_note
from evalsvc.contract.wording import counted, percent
from evalsvc.readers.results.result import CACHED_REPEAT, NO_TOKENS, SCORED_ERRORS
from evalsvc.refusal import listing
from planner.method.common import TOLERANCE
from planner.rates import counts_tokens
from runs.models import Run
from runs.results.ledger import NO_ATTEMPTS, Ledger
from runs.results.rows import run_sharing_results

NEVER_RAN_CAUSE = "Check its API key, its model's name and its network, and run it again."


def doubtfully_scored(results: Iterable[Result], errors_as_zero: Collection[str]) -> Iterator[Result]:
    """Those that count although they ended in an error that may not have been the agent's doing."""
    agents_own = {None, *SCORED_ERRORS, *errors_as_zero}
    return (result for result in results if result.score is not None and result.error not in agents_own)


def added_notices(run: Run, added: Sequence[Result], errors_as_zero: Collection[str]) -> Iterator[Notice]:
    """About the results of one submission. They are stored with it."""
    if doubtful := sorted({result.error or "" for result in doubtfully_scored(added, errors_as_zero)}):
        detail = (
            f"Results with the error {listing(doubtful)} have a score, and so they count. "
            "If the fault was not the agent's, void the run and submit them without a score."
        )
        yield Notice("errors_scored", detail)
    if other := run_sharing_results(run, [result.id for result in added if result.id and result.score is not None]):
        detail = (
            f"Some of these attempts are also in {other}, as after a regrade, a retry or a second upload. "
            "They are no fresh evidence, so the two runs cannot be pooled or compared."
        )
        yield Notice("attempts_shared", detail)


def state_notices(run: Run, ledger: Ledger) -> Iterator[Notice]:
    """About the run as it stands. A later submission can take them away."""
    errors = Counter(result.error for result in ledger.uncounted) if run.error_count else Counter()
    if run.missing and errors[NO_TOKENS]:
        detail = f"The agent never ran in {counted(errors[NO_TOKENS], 'attempt')}, which used no tokens."
        yield Notice("agent_never_ran", f"{detail} {NEVER_RAN_CAUSE}")
    if run.missing and run.stage:
        detail = f"A later stage lacks results for {listing(run.missing)}, so the run counts at stage {run.stage}."
        yield Notice("incomplete", f"{detail} Add them to this run.")
    elif run.missing:
        detail = (
            f"Results are missing for {listing(run.missing)}, so the score covers only the rest. Add them to this run."
        )
        yield Notice("incomplete", detail)
    if errors:
        types = listing(f"{error} ({count})" for error, count in errors.items())
        way_out = " If the agent caused one, list its type in errors_as_zero." if errors.keys() - NO_ATTEMPTS else ""
        if errors[CACHED_REPEAT]:
            way_out += (
                f" A {CACHED_REPEAT} is a copy of another result, which counts once: run it again without a cache."
            )
        yield Notice("errors_not_counted", f"Errors are kept but not counted: {types}.{way_out}")
    if run.unpriced_count:
        yield Notice("unpriced", _unpriced(run, ledger))
    if run.plan.scale != "equal" and run.plan.on_partial_scores and any(r.reward_only for r in ledger.results):
        detail = (
            "Some scores are a bare reward, but the plan was calibrated on the share of tests passed, so its score "
            "will be too low. Have the verifier report f2p_passed and f2p_total."
        )
        yield Notice("reward_only", detail)
    if run.score is not None and not -TOLERANCE <= run.score <= 1 + TOLERANCE:
        yield Notice("score_rescaled", f"The score of {percent(run.score)} is no mistake. {scale_note(run.plan.scale)}")
    if run.plan.archived_at:
        yield Notice("plan_archived", f"{run.plan} is archived. Check that this is the plan that you meant to run.")


def _unpriced(run: Run, ledger: Ledger) -> str:
    detail = (
        f"No cost is known for {counted(run.unpriced_count, 'result')}, so a comparison may be unable to judge cost."
    )
    priceable = [r for r in ledger.results if r.cost_usd is None and r.metrics and counts_tokens(r.metrics)]
    if not priceable:
        return f"{detail} Send them to this run again, with `cost_usd`."
    models = listing(sorted({result.model or "the run's model" for result in priceable}))
    writes = any("cache_write_tokens" in (result.metrics or ()) for result in priceable)
    models += ", with a price for `cache_write`" if writes else ""
    return f"{detail} They count tokens, so set a rate for {models}, and send them to this run again."
