"""What users write stays text."""

import csv
import io
import json

from runs.models import Rebaseline
from tests.api import benchmark, benchmark_csv, upload
from tests.evalsvc.admin.visiting import Page, read, url

MARKUP = "</title></svg>\"'><img src=x onerror=alert(1)>"
SCRIPT_LINKS = ("javascript:alert(1)", " JavaScript:alert(1)//https://a.example", "data:text/html,x")


def marked_trials():
    header, *rows = csv.reader(io.StringIO(benchmark_csv().decode()))
    text = io.StringIO()
    csv.writer(text).writerows(
        [header, *([id, task + MARKUP, model + MARKUP, *rest] for id, task, model, *rest in rows)]
    )
    return text.getvalue()


def test_markup_stays_text_on_every_page(api, owner):
    configuration, contrast = (f"generated-plover{MARKUP}::{effort}" for effort in ("medium", "xhigh"))
    details = [{"id": task.name + MARKUP, "problem_title": MARKUP} for task in benchmark().tasks]
    snapshot = api.snapshot(marked_trials(), MARKUP, tasks_file=upload(json.dumps({"rows": details}), "tasks.json"))
    ranking = api.job("rankings/", snapshot=snapshot["id"], draws=200)
    pair = {"snapshot": snapshot["id"], "reference": configuration, "contrast": contrast}
    search = api.job("searches/", **pair, budget_usd=6, chance_checks=2)
    source = {"name": MARKUP, "not_covered": MARKUP, "ranking": ranking["id"], "configuration": configuration}
    earlier, plan = (api.post("plans/", **source, max_tasks=tasks) for tasks in (6, 7))
    old, before, after = (
        api.run(each, score, score, harness=MARKUP, label=MARKUP, metadata={MARKUP: MARKUP, "deep": [MARKUP]})
        for each, score in ((earlier, 0.2), (plan, 0.3), (plan, 0.6))
    )
    baseline, comparison = api.baseline(before), api.compare(after)
    api.compare(after, old, 409)
    api.post(f"runs/{old['id']}/void/", 200, reason=MARKUP)
    task = plan["tasks"][0]["task"]
    defect = api.post("defects/", task=task, kind="execution", evidence=MARKUP)
    schedule = api.post("schedules/", plan=plan["id"], harness=MARKUP)
    setting = {"schedule_id": schedule["id"], "plan_id": plan["id"], "harness_id": api.list("harnesses/")[0]["id"]}
    Rebaseline.objects.create(**api.actor.stamp, **setting, month="2026-01-01", due_at="2026-01-01T00:00Z")
    lists = (
        ("snapshot", "ranking", "search", "plan", "defect"),
        ("run", "baseline", "comparison", "schedule", "harness"),
    )
    pages = [
        *(url(name) for name in ("index", "core_event_changelist", "planner_plan_add", "planner_search_add")),
        *(url(f"planner_{model}_changelist") for model in lists[0]),
        *(url(f"runs_{model}_changelist") for model in lists[1]),
        *(url(f"planner_plan_{tab}", plan) for tab in ("change", "history", "power", "check", "export", "archive")),
        url("planner_snapshot_change", snapshot),
        url("planner_snapshot_task", snapshot, name=task),
        url("planner_ranking_change", ranking, q=MARKUP),
        url("planner_search_change", search),
        url("planner_defect_change", defect),
        url("planner_plan_add", exclude="unknown" + MARKUP),
        url("runs_run_add"),
        url("runs_run_changelist", q=MARKUP, configuration=MARKUP),
        url("runs_run_change", old),
        url("runs_baseline_change", baseline),
        url("runs_comparison_add", run=[old["id"], after["id"]]),
        url("runs_comparison_change", comparison),
        url("runs_schedule_change", schedule),
    ]
    shown = [(address, read(owner, address)) for address in pages]
    refused = url("planner_snapshot_task", snapshot, name=MARKUP)
    shown.append((refused, read(owner, refused, 404)))
    preview = url("planner_plan_add", budget_usd=3)
    shown.append((preview, Page(owner.get(preview, headers={"X-Requested-With": "evalsvc"}))))
    for address, page in shown:
        assert MARKUP in page.text, address
        assert [attributes for _, attributes in page.elements if "onerror" in attributes] == [], address
        assert "<img src=x" not in page.html, address


def test_only_web_addresses_in_metadata_are_links(api, owner):
    metadata = {"pull": "https://git.example/pull/7?a=1&b=2", "items": "x"} | dict(
        zip("abc", SCRIPT_LINKS, strict=True)
    )
    page = read(owner, url("runs_run_change", api.run(api.picked_plan(), 0.5, metadata=metadata)))
    assert [link for link in page.links if not link.startswith(("/", "#"))] == [metadata["pull"]]
    assert all(link.strip() in page.text for link in SCRIPT_LINKS)


def test_pages_allow_no_inline_or_foreign_script(owner):
    policy = owner.get(url("index"))["Content-Security-Policy"].split("; ")
    assert {"default-src 'none'", "script-src 'self'"} <= set(policy)
