"""The costs in the trajectories of mini-swe-agent, which SWE-bench's own files lack."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from evalsvc.readers.harnesses.reader import Reader, price
from evalsvc.readers.results import optional
from evalsvc.readers.tables.records import Record

_FILE = re.compile(r"([^/]+)\.traj(?:\.json)?$")


@dataclass(frozen=True, slots=True)
class Trajectory:
    member: str
    task: str
    cost_usd: float | None
    steps: float | None


def is_trajectory(record: Record) -> bool:
    is_marked = record.fields.keys() >= {"trajectory_format", "instance_id"} or _FILE.search(record.member)
    return record.row is None and bool(is_marked) and "info" in record.fields


def trajectory_in(record: Record, reader: Reader[Any]) -> Trajectory:
    """Raises `BadValue`."""
    stats = optional.mapping(record.fields, "info", "model_stats")
    task = reader.task(
        record.fields.get("instance_id") or next(iter(_FILE.findall(record.member)), None), "instance_id"
    )
    cost = price(stats.get("instance_cost"), "instance_cost")
    return Trajectory(record.member, task, cost, optional.amount(stats.get("api_calls")))


class Trajectories:
    def __init__(self, found: Iterable[Trajectory]) -> None:
        self.by_task: dict[str, list[Trajectory]] = defaultdict(list)
        for trajectory in found:
            self.by_task[trajectory.task].append(trajectory)

    def nearest(self, task: str, member: str) -> Trajectory | None:
        """Of several runs' trajectories, the one in the closest folder. None if two are as close, and differ."""
        own = self.by_task.get(task, [])
        depths = [_shared_folders(member, each.member) for each in own]
        closest = [each for each, depth in zip(own, depths, strict=True) if depth == max(depths)]
        return closest[0] if len({each.cost_usd for each in closest}) == 1 else None


def _shared_folders(one: str, other: str) -> int:
    pairs = zip(one.split("/"), other.split("/"), strict=False)
    return len(list(takewhile(lambda pair: pair[0] == pair[1], pairs)))
