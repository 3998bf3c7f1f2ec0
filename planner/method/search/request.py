"""What a search is asked."""

import math
from dataclasses import dataclass

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal

LEAST_REPETITIONS = 2


@dataclass(frozen=True)
class SearchRequest:
    reference: str
    contrast: str
    budget_usd: float
    min_tasks: int = 3
    max_repetitions: int = 4
    headroom: float = 0.1
    require: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    defects: tuple[str, ...] = ()  # may name tasks of other snapshots
    uniform_repetitions: bool = False
    state_limit: int = 50_000
    chance_checks: int = 20  # 0 skips both optimism checks

    def __post_init__(self) -> None:
        least = {
            "budget_usd": 0,
            "min_tasks": 1,
            "max_repetitions": LEAST_REPETITIONS,
            "state_limit": 1,
            "chance_checks": 0,
        }
        for name, lowest in least.items():
            if not lowest <= getattr(self, name) < math.inf:
                raise Refusal.malformed("invalid_request", f"{name} must be a number of at least {lowest}.", field=name)

    def check_limits(self, limits: Limits) -> None:
        limits.check("search_states", self.state_limit, "states in a search", "Lower state_limit.")
        limits.check("search_repetitions", self.max_repetitions, "repetitions in a search", "Lower max_repetitions.")
        limits.check("search_chance_checks", self.chance_checks, "chance checks", "Lower chance_checks.")
        limits.check(
            "search_work",
            self.state_limit * (self.chance_checks + 2),
            "states in a search and its checks, state_limit × (chance_checks + 2)",
            "Lower either.",
        )
