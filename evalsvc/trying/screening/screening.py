"""From a queue of changes to their effects, and on to a verdict on the bundle."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from evalsvc.contract.answer import Json
from evalsvc.contract.runs import PATCH_ID, UNNAMED
from evalsvc.contract.screen import MOST_CHANGES, Screen, ScreenPreview
from evalsvc.refusal import listing
from evalsvc.trying.change import Evaluation
from evalsvc.trying.claim import claimed
from evalsvc.trying.code import history
from evalsvc.trying.digests import digest
from evalsvc.trying.main_line import LONGEST_LABEL
from evalsvc.trying.measuring import Measurement, runs_of
from evalsvc.trying.options import MAX_RETRIES, as_list
from evalsvc.trying.project import opened
from evalsvc.trying.request import Request
from evalsvc.trying.screening.combination import Combination
from evalsvc.trying.screening.queue import Queue
from evalsvc.trying.service import Service
from evalsvc.trying.spending import Spending


class Screening:
    """One `screen`. `screen`, `spending` and `evaluation` are as far as it came, also after `carry_out` has raised."""

    def __init__(self, client: Service, request: Request, named: Sequence[str]) -> None:
        self._api, self._request, self._options, self._named = client.api, request, request.options, named
        self._setting = request.setting(client)
        self.screen: Screen | None = None
        self.spending: Spending | None = None
        self.evaluation: Evaluation | None = None

    def preview(self) -> ScreenPreview:
        """Every combination is merged, and none is run."""
        with self._opened():
            preview = self._preview()
            for combination in preview.combinations:
                self._queue.agent_of(combination)
            return preview

    def carry_out(self, *, confirm: bool) -> Screen:
        setting, options = self._setting, self._options
        with self._opened():
            self._key = digest(setting.key, self._queue.identity, options.get("repeat", 1), options.get("seed", 0))
            self._spending = self.spending = Spending(
                setting=setting, candidate=self._key, max_usd=options.get("max_usd")
            )
            if baseline := setting.baseline():  # It shows this harness's prices.
                self._spending.see(setting.client.get_run(baseline.runs[0]))
            with (
                setting.locked(self._key, "the same screen, which is still running") as lock,
                claimed(setting, self._key, "screen", self._key, lambda: False),
            ):
                self._spending.load()
                self.screen = screen = self._with_its_patch(self._measured(lock))
                if confirm and screen.bundle:
                    self.screen = screen = self._confirmed(screen, lock)
        return screen

    @contextmanager
    def _opened(self) -> Iterator[None]:
        options = self._options
        with opened(self._setting, self._request, name=self._request.code_name) as self._project:
            parts = as_list(options.get("without")), as_list(options.get("switch"))
            self._queue = Queue(self._project, self._named, *parts)
            others = [name for name in self._project.tree.untracked if not name.endswith((".patch", ".diff", ".toml"))]
            if self._queue.merger and others:
                self._setting.note(f"The changes are made on HEAD, so these are left out: {listing(others, 5)}.")
            yield

    @property
    def _design(self) -> Json:
        setting = self._setting
        where = {"plan": setting.plan.id, "harness": setting.harness, "configuration": setting.configuration or UNNAMED}
        return where | {"changes": self._queue.names} | {name: self._options.get(name) for name in ("repeat", "seed")}

    def _preview(self) -> ScreenPreview:
        return ScreenPreview.parse(self._api.post("screens/preview/", **self._design))

    def _found(self) -> Screen | None:
        found = next(self._api.each("screens/", key=self._key), None)
        return Screen.parse(self._api.get(f"screens/{found['id']}/")) if found else None

    def _begun(self) -> Screen:
        """All that can be refused is refused first, so that nothing is stored or paid."""
        preview, fields = self._preview(), {"key": self._key, "name": self._options.get("label")}
        self._spending.check("The screen", [(None, preview.remaining)])
        self._queue.build(self._setting, preview.combinations)
        self._setting.note(preview.summary)
        return Screen.parse(self._api.post("screens/", **self._design, **fields, base=self._project.tree.head))

    def _combination(self, screen: Screen, changes: Sequence[str]) -> Combination:
        common: Json = {"setting": self._setting, "spending": self._spending, "role": "screen", "run": screen}
        return Combination(**common, key=digest(screen.id, changes), changes=tuple(changes))

    def _recovered(self, screen: Screen) -> Screen:
        """With whatever an interrupted call left on disk, stored and charged."""
        self._spending.see(screen)
        for changes in dict.fromkeys(
            [each.changes for each in screen.calls] + [each.changes for each in screen.results]
        ):
            (each := self._combination(screen, changes)).recover()
            screen = each.screen
        return screen

    def _measured(self, lock: int) -> Screen:
        """Each combination is called once before any is called again, so that a broken change is seen first."""
        self.screen = screen = self._recovered(self._found() or self._begun())
        calls, retries = Counter[tuple[int, tuple[str, ...]]](), self._options.get("max_retries", MAX_RETRIES)
        failure = None
        while screen.calls:
            changes = min((call.changes for call in screen.calls), key=lambda each: calls[screen.step, each])
            each, made = self._combination(screen, changes), calls[screen.step, changes]
            if made and failure and not any(result.counted for result in screen.results):
                raise failure
            if made > retries:
                self.screen = screen = self._without_the_rest(each, retries)
                continue
            self._spending.check("The screen", [(screen, screen.remaining or {})])
            is_whole = not self._spending.most_attempts
            failure = each.run_once(self._queue.agent_of(changes), lock, is_retry=bool(made)) or failure
            calls[screen.step, changes] += is_whole or each.screen.remaining == screen.remaining
            if dropped := _broken_in(each.screen) - _broken_in(screen):
                self._setting.note(f"Dropped as broken: {listing(sorted(dropped))}. The rest is dealt anew.")
            self.screen = screen = each.screen
        return screen

    def _without_the_rest(self, each: Combination, retries: int) -> Screen:
        if "run_incomplete" not in as_list(self._options.get("accept")):
            lacking = sum((Counter(call.attempts) for call in each.screen.calls), Counter[str]())
            refusal = each.still_lacking(lacking, retries)
            scored = {result.changes for result in each.screen.results if result.counted}
            dead = [" + ".join(call.changes) or "no change" for call in each.screen.calls if call.changes not in scored]
            refusal.detail += (
                f" No attempt ended well with {listing(dead, MOST_CHANGES)}. If a change is the cause, leave it out."
                if dead
                else " With --accept run_incomplete, it goes on without those pairs."
            )
            raise refusal
        return Screen.parse(self._api.post(f"screens/{each.screen.id}/skip/"))

    def _with_its_patch(self, screen: Screen) -> Screen:
        """It lies outside the work tree, where it would be taken for code."""
        if not (self._queue.merger and (patch := self._queue.merger.patch_of(screen.bundle))):
            return screen
        (path := self._setting.folder / f"bundle-{screen.id[-8:]}.patch").write_bytes(patch)
        return Screen.parse(screen.json | {"patch": str(path)})

    def _confirmed(self, screen: Screen, lock: int) -> Screen:
        """The bundle was chosen on the screen's own attempts, so only fresh ones can judge it.

        Its other side has no change on. The team's baseline may be other code, whose difference is not the bundle's.
        """
        setting, merger, unchanged = self._setting, self._queue.merger, self._queue.agent_of([])
        setting.note(f"{screen.summary} Fresh runs will judge it.")
        label, own = " + ".join(screen.bundle)[:LONGEST_LABEL].strip(), {"screen": screen.id}
        baseline = Measurement(
            setting=setting,
            spending=self._spending,
            role="baseline",
            key=digest(screen.id),
            label="no change",
            metadata=dict(own),
        )
        baseline.refresh()
        baseline.recover()
        baseline.fill(
            1, unchanged, retries=self._options.get("max_retries", MAX_RETRIES), beside=[baseline], locks=[lock]
        )
        if merger:
            own[PATCH_ID] = history.patch_id_of(self._project.tree, merger.start, merger.commit_of(screen.bundle))
        fields = {
            "label": label,
            "metadata": own | self._options.get("metadata", {}),
            "baseline": [run.id for run in runs_of([baseline])],
        }
        self.evaluation = Evaluation(setting.client, replace(self._request, options=self._options | fields))
        bundle = replace(self._project, candidate=self._queue.agent_of(screen.bundle), outside=unchanged)
        comparison = self.evaluation.decide_in(setting, bundle, self._spending)
        assert comparison
        return Screen.parse(
            self._api.patch(f"screens/{screen.id}/", comparison=comparison.id) | {"patch": screen.patch}
        )


def _broken_in(screen: Screen) -> set[str]:
    return {each.name for each in screen.changes if each.finding == "broken"}
