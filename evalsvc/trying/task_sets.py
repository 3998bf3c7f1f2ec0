"""Holds a harness's tasks to the plan, before anything is paid."""

from evalsvc.contract.control import SHORT_COMMIT
from evalsvc.contract.notice import Notice
from evalsvc.contract.plans import Plan
from evalsvc.refusal import Refusal, listing
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.adapters.adapter import names_in
from evalsvc.trying.agents import Agent, WorkingCopy
from evalsvc.trying.setting import Setting

UPDATE = "evalsvc init --update"
UNFIT = ("command_failed", "task_set_changed", "unfit_target")  # the refusals of an agent whose tasks will not do


def require_the_plans_tasks(setting: Setting, agent: Agent) -> list[Notice]:
    """Tells of those that the harness has gained. A command's tasks cannot be listed."""
    if not isinstance(agent.command, Adapter):
        return []
    plan, listed = setting.plan, agent.command.tasks(agent.prepare(), setting.client.api.listener)
    known = {**{each.task: "" for each in plan.tasks}, **plan.checksums}
    checksums = {task: listed.checksums[name] for task, name in names_in(listed, known).items()}
    removed = [each.task for each in plan.tasks if each.task not in checksums]
    changed = [
        each.task for each in plan.tasks if known[each.task] not in ("", checksums.get(each.task, known[each.task]))
    ]
    if removed or changed:
        raise _changed(plan, agent, removed, changed)
    if added := plan.checksums and [task for task in checksums if task not in known]:
        return [
            Notice("tasks_added", f"Not in {plan.title}, so not run: {listing(added, 5)}. `{UPDATE}` takes them in.")
        ]
    return []


def has_the_plans_tasks(setting: Setting, agent: Agent) -> bool:
    try:
        require_the_plans_tasks(setting, agent)
    except Refusal as refusal:
        if refusal.code not in UNFIT:
            raise
        return False
    return True


def _changed(plan: Plan, agent: Agent, removed: list[str], changed: list[str]) -> Refusal:
    kinds = (("lacks", removed), ("has another task or grader for", changed))
    what = ", and ".join(f"{verb} {listing(tasks, 5)}" for verb, tasks in kinds if tasks)
    if not agent.commit or isinstance(agent, WorkingCopy):
        where, way_out = "this work tree", f"If that is meant, `{UPDATE}` freezes the next version."
    else:
        where, way_out = f"the commit {agent.commit[:SHORT_COMMIT]}", "Both sides need the same tasks."
    detail = (
        f"The task set changed. Against {plan.title}, {where} {what}. {way_out} "
        "Bring a change of the tasks into the main branch by itself, before a change of the agent."
    )
    return Refusal.conflict("task_set_changed", detail, removed=removed, changed=changed)
