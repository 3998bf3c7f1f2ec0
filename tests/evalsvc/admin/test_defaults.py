"""A user who accepts every default ends up where they meant to."""

from tests.api import CONFIGURATION, CONTRAST, upload
from tests.evalsvc.admin.filling import forms_in, open_form
from tests.evalsvc.admin.visiting import Page, read, url
from tests.runs.baselines.test_outlived import make_due


def table(plan, score):
    return upload("task,score\n" + "".join(f"{task['task']},{score}\n" for task in plan["tasks"]))


def link_to(page, part):
    return next(link for link in page.links if part in link)


def test_an_upload_and_a_schedule_take_the_configuration_of_the_baseline(api, owner, ranked_plan):
    def configurations():
        form = open_form(owner, url("runs_run_add", plan=ranked_plan["id"]))
        form.send(owner, harness="ci", file=table(ranked_plan, 0.01 * len(api.list("runs/"))))
        return api.list("runs/")[0]["configuration"]

    assert configurations() == CONFIGURATION
    api.baseline(api.run(ranked_plan, 0.5, configuration=CONTRAST))
    assert configurations() == CONTRAST
    assert "Configuration" in read(owner, url("runs_run_add")).text.partition("More options")[0]
    open_form(owner, url("runs_schedule_add")).send(owner)
    assert [each["configuration"] for each in api.list("schedules/")] == [CONTRAST]

    equal = open_form(owner, url("runs_schedule_add")).send(owner, day_of_month=2)
    other = open_form(owner, url("runs_schedule_add")).send(owner, configuration=CONFIGURATION)
    assert "two re-baselines" in Page(equal).text
    assert "would not check for drift" in Page(other).text
    assert len(api.list("schedules/")) == 1


def test_a_due_rebaseline_preselects_remeasured_and_a_slip_can_be_corrected(api, owner):
    plan = api.picked_plan()
    api.baseline(api.run(plan, 0.2))
    address = url("runs_baseline_add", run=api.run(plan, 0.8)["id"])
    assert open_form(owner, address).values["reason"] == ["adopted"]
    make_due(api, plan)
    form = open_form(owner, address)
    assert form.values["reason"] == ["remeasured"]
    slipped = Page(form.send(owner, reason="adopted"))
    assert "baseline already" in Page(open_form(owner, address).send(owner, reason="adopted")).text
    assert "The score has drifted" in Page(open_form(owner, link_to(slipped, "?reason=")).send(owner)).text
    assert api.list("rebaselines/")[0]["state"] == "done"


def test_another_run_joins_the_comparison_that_asked_for_it(api, owner):
    plan = api.picked_plan()
    baseline = api.baseline(api.run(plan, 0.5))
    first = api.compare(api.run(plan, 0.6))
    page = read(owner, url("runs_comparison_change", first))
    (arms,) = forms_in(open_form(owner, link_to(page, "adds_to=")).send(owner, file=table(plan, 0.61)))
    arms.send(owner)
    second = api.list("comparisons/")[0]
    assert (len(second["candidate"]), second["against"]) == (2, baseline["id"])


def test_a_run_is_compared_together_with_earlier_ones_of_its_label(api, owner):
    plan = api.picked_plan()
    api.baseline(api.run(plan, 0.5))
    earlier, _ = (api.compare(api.run(plan, score, label=label)) for score, label in ((0.6, "short"), (0.7, "long")))
    again = api.run(plan, 0.61, label="short")
    open_form(owner, url("runs_comparison_add", run=again["id"])).send(owner)
    assert api.list("comparisons/")[0]["candidate"] == sorted([*earlier["candidate"], again["id"]])


def test_ticked_runs_are_candidates_unless_one_can_be_the_baseline(api, owner):
    def arms(*runs):
        values = open_form(owner, url("runs_comparison_add", run=[run["id"] for run in runs])).values
        return [values[run["id"]][0] for run in runs]

    plan = api.picked_plan()
    old, same, new, newer, other = (
        api.run(plan, score / 10, label=label) for score, label in enumerate(["main", "main", "new", "new", "other"])
    )
    assert arms(old, same, new, newer) == ["baseline", "baseline", "candidate", "candidate"]
    api.baseline(same)
    assert arms(new, newer) == ["candidate", "candidate"]
    assert arms(same, new) == arms(old, new) == ["baseline", "candidate"]
    asked = open_form(owner, url("runs_comparison_add", run=[new["id"], other["id"]])).send(owner)
    assert "different labels: “new”, “other”" in Page(asked).text
    open_form(owner, url("runs_comparison_add", run=[new["id"], other["id"]])).send(owner, accept="mixed_labels")
    assert len(api.list("comparisons/")) == 1
