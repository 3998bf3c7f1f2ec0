from collections.abc import Iterable, Sequence

from evalsvc.client import Client
from evalsvc.contract.runs import Run
from evalsvc.refusal import listing


class Names:
    """What the objects that an answer points to are called. Each is fetched once."""

    def __init__(self, client: Client, runs: Iterable[Run] = ()) -> None:
        self._api = client.api
        self._objects = {("runs", run.id): run.json for run in runs}

    def plan(self, id: str) -> str:
        return f"{self._field('plans', id, 'name')}@{self._field('plans', id, 'version')}"

    def page_of(self, kind: str, id: str) -> str:
        return f"{self._api.address}/admin/runs/{kind}/{id}/change/"

    def scale_of(self, plan: str) -> str:
        return self._field("plans", plan, "scale")

    def snapshot(self, id: str) -> str:
        return self._field("snapshots", id, "name")

    def runs(self, ids: Sequence[str]) -> str:
        shown = [self._field("runs", id, "label") or id[-8:] for id in ids[:3]]
        return listing([*shown, *ids[3:]], most=3)

    def _field(self, kind: str, id: str, field: str) -> str:
        if (kind, id) not in self._objects:
            self._objects[kind, id] = self._api.get(f"{kind}/{id}/")
        return self._objects[kind, id][field]
