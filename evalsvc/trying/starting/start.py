"""From a repository to a frozen plan and an evalsvc.toml."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, Unpack

from evalsvc.contract.answer import Json
from evalsvc.contract.plans import Plan, Preview
from evalsvc.contract.verdict import USUAL_GATE
from evalsvc.contract.wording import counted
from evalsvc.refusal import Misuse, Refusal, listing
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.adapters.adapter import Listing, names_in
from evalsvc.trying.code import history
from evalsvc.trying.code.work_tree import CONFIG, WorkTree
from evalsvc.trying.command import Place
from evalsvc.trying.config import Config, written
from evalsvc.trying.options import work_home
from evalsvc.trying.service import Service
from evalsvc.trying.starting import finding

STAGES = 4
# A small suite is repeated, or only a ruin would show. Its first stages still hold few attempts.
ENOUGH_ATTEMPTS, MOST_REPETITIONS = 100, 4


class PlanChoices(TypedDict, total=False):
    plan: str | None
    snapshot: str | None
    configuration: str | None
    repetitions: int | None


@dataclass(frozen=True)
class Start:
    config: Config
    plan: Plan
    preview: Preview
    is_new: bool = True  # or else the tasks were those of the plan already


def tree_at(folder: Path) -> WorkTree:
    tree = WorkTree(folder, work_home())
    if not (tree.git and tree.head):
        detail = "`try` compares the work tree with a commit, and this folder has none. Run `git init`, and commit."
        raise Refusal.impossible("no_base", detail)
    return tree


def begin(client: Service, tree: WorkTree, adapter: Adapter, stated: Json, **choices: Unpack[PlanChoices]) -> Start:
    """`stated` are keys for the file."""
    here = adapter.reachable_from(Place.here(client.api.token, tree.folder), tree.root)
    listed = _listed(client, tree, adapter, here)
    name = choices.pop("plan", None) or re.sub(r"[^\w.-]+", "-", tree.folder.name)
    request, preview = _previewed(client, listed, **choices)
    values = {
        "harness": stated.get("harness") or adapter.name,
        "max_usd": stated.get("max_usd"),
        "fail_on": ",".join(USUAL_GATE),
        "adapter": adapter.name,
        "target": adapter.target,
        "args": list(adapter.args),
        "scorer": listed.scorers[0] if len(listed.scorers) > 1 else None,
        "setup": finding.setup_for(tree, adapter, here),
        "share": finding.shares_for(tree),
    }
    plan = client.freeze_plan(name, **request)
    values = {key: value for key, value in {"plan": plan.title, **values}.items() if value not in (None, [])}
    (tree.folder / CONFIG).write_text("".join(f"{written(*each)}\n" for each in values.items()), "utf-8")
    history.note_the_start(tree)
    return Start(Config(tree.folder, values), plan, preview)


def update(client: Service, tree: WorkTree, config: Config, **choices: Unpack[PlanChoices]) -> Start:
    """Freezes the next version, as the last was frozen, and edits only the line of the file that names it."""
    adapter = config.runnable(config.values.get("timeout"))
    if not (isinstance(adapter, Adapter) and "plan" in config.values):
        raise Misuse(f"`update` needs a plan and an adapter in {CONFIG}. For a command, use `evalsvc plan`.")
    last, name = client.get_plan(config.values["plan"]), choices.pop("plan", None)
    here = adapter.reachable_from(Place.here(client.api.token, tree.folder), tree.root)
    kept: Json = {"repetitions": max(each.repetitions for each in last.tasks)}
    if last.snapshot or choices.get("snapshot"):
        kept = {"snapshot": last.snapshot, "configuration": last.configuration}
    kept |= {key: value for key, value in choices.items() if value}
    request, preview = _previewed(client, _listed(client, tree, adapter, here), margin=last.margin, **kept)
    if (preview.protocol, preview.checksums) == (last.protocol, last.checksums) and name in (None, last.name):
        return Start(config, last, preview, is_new=False)
    groups = {task: names for task, names in last.groups.items() if task in preview.checksums}
    plan = client.freeze_plan(name or last.name, **request, not_covered=last.not_covered, groups=groups)
    path, line = tree.folder / CONFIG, written("plan", plan.title).encode()
    pattern = rb"""(?<![^\n\xbf])[ \t]*["']?plan["']?[ \t]*=[ \t]*(".*?"|'.*?')"""
    path.write_bytes(re.sub(pattern, lambda _: line, path.read_bytes(), count=1))
    history.note_the_start(tree)
    return Start(config, plan, preview)


def _listed(client: Service, tree: WorkTree, adapter: Adapter, here: Place) -> Listing:
    """Twice, since tasks that differ at each start would have every `try` refused."""
    listener = client.api.listener
    listener.note(f"Listing the tasks of {adapter.target} with {adapter.name}.")
    with tree.session():
        first, second = (adapter.list_afresh(here, listener) for _ in range(2))
    if unsteady := sorted({task for task, _ in first.checksums.items() ^ second.checksums.items()}):
        detail = (
            f"The tasks of {adapter.target} differ from one start to the next: {listing(unsteady, 5)}. "
            "Give each task an id of its own, and seed whatever shuffles or generates them."
        )
        raise Refusal.impossible("unfit_target", detail)
    return first


def _previewed(client: Service, listed: Listing, **choices: Any) -> tuple[Json, Preview]:
    """The request for the plan. Without published trials it has every task, since a share would miss a local loss."""
    request: Json = {**choices, "checksums": listed.checksums}
    if snapshot := choices.get("snapshot"):
        published = {each.task: None for each in client.page("tasks", snapshot=snapshot).results}
        request["checksums"] = {task: listed.checksums[name] for task, name in names_in(listed, published).items()}
        if published.keys().isdisjoint(request["checksums"]):
            detail = f"The snapshot has none of the harness's tasks, such as {listing(listed.checksums, 3)}."
            raise Refusal.impossible("unknown_tasks", f"{detail} Name another, or leave it out.")
        request["exclude"] = sorted(published.keys() - request["checksums"].keys())
    else:
        usual = min(MOST_REPETITIONS, math.ceil(ENOUGH_ATTEMPTS / len(listed.checksums)))
        request |= {
            "tasks": list(listed.checksums),
            "stages": STAGES,
            "repetitions": choices.get("repetitions") or usual,
        }
    preview = client.preview_plan(**request)
    if blind := next((each for each in preview.warnings if each.code == "never_significant"), None):
        detail = f"A plan of {counted(preview.task_count, 'task')} would pass every change. {blind.detail}"
        raise Refusal.impossible("never_significant", f"{detail} Add tasks, or raise `repetitions`.")
    return request, preview
