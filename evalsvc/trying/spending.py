"""A candidate's spend and its cap. The service keeps the charges, so another folder or machine goes on from them."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias

from evalsvc.contract.listener import Standing
from evalsvc.contract.result import Result
from evalsvc.contract.runs import Charge, Run
from evalsvc.contract.screen import Screen
from evalsvc.contract.task_names import name_among
from evalsvc.contract.wording import dollars
from evalsvc.readers.results.result import CACHED_REPEAT, NO_RESULT, NO_TOKENS, SKIPPED
from evalsvc.refusal import Refusal
from evalsvc.trying.batches import Batch
from evalsvc.trying.prices import Prices
from evalsvc.trying.setting import Setting

FIRST_ATTEMPTS = 3
NEVER_RAN = (NO_RESULT, NO_TOKENS, SKIPPED, CACHED_REPEAT)
SHARE_OF_TIME_FOR_WATCHING = 0.2


Holder: TypeAlias = Run | Screen  # of results


class Goal(NamedTuple):
    """What a call works towards."""

    title: str
    attempts: int
    lacking: int


@dataclass(kw_only=True)
class Spending:
    setting: Setting
    candidate: str
    max_usd: float | None = None
    estimate: str = ""  # what the money has shown so far
    _charges: dict[str, Charge] = field(default_factory=dict)
    _runs: dict[str, Holder] = field(default_factory=dict)  # those that show this harness's prices

    def load(self) -> None:
        charges = map(Charge.parse, self.setting.client.api.each("charges/", candidate=self.candidate))
        self._charges = {charge.call: charge for charge in charges}

    def see(self, run: Holder) -> None:
        self._runs[run.id] = run

    @property
    def total(self) -> float:
        return sum(charge.usd for charge in self._charges.values())

    @property
    def on_the_main_line(self) -> float:
        return sum(each.usd for each in self._charges.values() if each.role in ("baseline", "control", "recheck"))

    def paid_for_all_of(self, run: Run, since: datetime) -> bool:
        own = (each for each in self._charges.values() if each.run == run.id and each.created_at >= since)
        return sum(charge.stored for charge in own) >= run.result_count

    def prices(self, run: Holder | None) -> Prices:
        """The run's own costs come first, then those of the other runs, then the plan's prices."""
        others = (each for each in self._runs.values() if not run or each.id != run.id)
        prices = Prices.of(self.setting.plan).seeing(result for each in others for result in each.results)
        return prices.seeing(run.results if run else ())

    @property
    def most_attempts(self) -> int | None:
        """Of the next call. The plan's prices may be off many times over, so under a cap a few attempts go first."""
        results = [result for run in self._runs.values() for result in run.results]
        is_shown = any(each.cost_usd for each in results) or sum(each.counted for each in results) >= FIRST_ATTEMPTS
        return None if self.max_usd is None or is_shown else FIRST_ATTEMPTS

    def check(self, title: str, needs: Iterable[tuple[Holder | None, Mapping[str, int]]]) -> None:
        """All that the stage still needs must fit, since half of it would decide nothing."""
        if self.max_usd is None:
            return
        costs, spent = [self.prices(run).total(attempts) for run, attempts in needs], self.total
        if None in costs and any(each.counted for run in self._runs.values() for each in run.results):
            detail = (
                "The results have no costs, so --max-usd cannot be kept. Report costs, set a rate, or leave it out."
            )
            raise Refusal.conflict("over_budget", detail)
        price = sum(filter(None, costs))
        if spent >= self.max_usd or spent + price > self.max_usd + 1e-9:
            needed = f"needs about {dollars(price)} more" if price else "needs more"
            detail = f"{title} {needed}, after {dollars(spent)} spent. That would pass"
            raise self._over_budget(detail, needed_usd=price)

    def watcher(self, batch: Batch, run: Holder | None, goal: Goal) -> Callable[[], None]:
        """Tells how the call stands. Raises once its results on disk have reached the cap, with more to come."""
        before, prices = self.total - self._charges[batch.folder.name].usd, self.prices(run)
        listener, seen, look_at = self.setting.client.api.listener, list[tuple[Path, int]](), 0.0
        self._tell(goal, [], before)

        def watch() -> None:
            nonlocal seen, look_at
            if (self.max_usd is None and not listener.follows_attempts) or (started := time.monotonic()) < look_at:
                return
            results = []
            with suppress(Refusal, OSError):  # A file may be half written.
                if (now := [(path, path.stat().st_size) for path in batch.files]) != seen:
                    seen, results = now, self.setting.read([batch.output]).results
            # Reading a large folder must not take the machine from the command. A quick look is repeated at once.
            took = time.monotonic() - started
            look_at = started + took / SHARE_OF_TIME_FOR_WATCHING if took > 0.1 else 0.0
            spent = before + cost_of(results, prices)
            if results:
                self._tell(goal, results, spent)
            if results and self.max_usd is not None and spent >= self.max_usd and still_to_run(batch.asked, results):
                raise self._over_budget(f"The command was stopped after {dollars(spent)} spent, which reaches")

        return watch

    def _tell(self, goal: Goal, fresh: Sequence[Result], spent: float) -> None:
        lacking = max(0, goal.lacking - sum(each.score is not None for each in fresh))
        standing = Standing(
            step=goal.title,
            done=goal.attempts - lacking,
            attempts=goal.attempts,
            spent_usd=spent,
            max_usd=self.max_usd,
            estimate=self.estimate,
        )
        self.setting.client.api.listener.stands_at(standing)

    def charge(self, batch: Batch, usd: float, *, attempts: int, stored: int = 0) -> None:
        fields = {"candidate": batch.payer, "call": batch.folder.name, "role": batch.role, "run": batch.run}
        charge = Charge.parse(
            self.setting.client.api.post("charges/", **fields, usd=usd, attempts=attempts, stored=stored)
        )
        if charge.candidate == self.candidate:
            self._charges[charge.call] = charge

    def _over_budget(self, lead: str, **facts: float) -> Refusal:
        detail = f"{lead} the cap of {dollars(self.max_usd or 0)}. With a higher --max-usd, the same command goes on."
        return Refusal.conflict("over_budget", detail, spent_usd=self.total, **facts)


def cost_of(results: Sequence[Result], prices: Prices) -> float:
    """An attempt without a cost counts at its estimate, also if it ended in an error."""
    prices = prices.seeing(results)
    unpriced = (result for result in results if not result.cost_usd and result.error not in NEVER_RAN)
    return sum(result.cost_usd or 0.0 for result in results) + sum(map(prices.of_one, unpriced))


def still_to_run(asked: Mapping[str, int], results: Iterable[Result]) -> Counter[str]:
    return Counter(asked) - attempts_in(asked, results)


def attempts_in(asked: Mapping[str, int], results: Iterable[Result]) -> Counter[str]:
    return Counter(name_among(each.task, asked, each.aliases) for each in results if each.error != NO_RESULT)
