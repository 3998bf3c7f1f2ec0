"""What `init` has set up."""

from evalsvc.cli import terminal
from evalsvc.contract.plans import Plan
from evalsvc.contract.wording import counted, dollars, points
from evalsvc.trying.code.work_tree import CONFIG
from evalsvc.trying.starting.start import Start

# The candidate, the baseline, a control, and then a confirmation of both sides or a recheck of the old baseline.
MOST_RUNS = 5


def show_start(plan: Plan, start: Start, is_committed: bool) -> None:
    if not start.is_new:
        terminal.say(f"The tasks are those of {plan.title} already, so nothing was frozen.")
        return
    stages = ", ".join(f"{stage.results:,}" for stage in plan.stages)
    terminal.heading(f"Froze {plan.title}", f" with {counted(plan.task_count, 'task')}, and wrote it into {CONFIG}.")
    terminal.warn(plan.warnings)
    terminal.facts(
        {
            "Stages": stages and f"{stages} attempts a side. It stops at the first clear answer.",
            "It sees": _sight(start),
            "A try costs": _price(plan, start.config.values.get("max_usd")),
        }
    )
    if not is_committed:
        terminal.say("There is uncommitted work. If the tasks are among it, commit them to the main branch first.")
    terminal.suggest(f"Commit {CONFIG}, change the agent, and run", "evalsvc try")


def _sight(start: Start) -> str:
    power = start.preview.power
    if not (least := power.coin_toss_effect):
        return power.summary
    if least > 1:
        return "Little but a ruin, unless the tasks are steady. More tasks would help."
    return f"A change of {points(round(least, 2))} four times in five, if every attempt is a coin toss."


def _price(plan: Plan, max_usd: float | None) -> str:
    if usd := plan.estimated_cost_usd:
        worst = f"Up to {dollars(usd)} at published prices, or {dollars(MOST_RUNS * usd)}"
    else:
        worst = f"Up to {counted(plan.results_per_run, 'attempt')}, or {MOST_RUNS * plan.results_per_run:,}"
    cap = "max_usd caps it." if max_usd is None else f"It stops at {dollars(max_usd)}."
    return f"{worst} if it needs a baseline, a control and a confirmation too. {cap}"
