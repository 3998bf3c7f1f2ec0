"""Pages speak in their own labels and units, and offer choices that can be told apart."""

import json
import re

from evalsvc.admin.kit.labels import in_words
from planner.formats.exports.al import SOURCE_URL
from tests.api import benchmark_csv, upload
from tests.evalsvc.admin.visiting import Page, api_names, read, url


def test_a_refused_upload_names_the_fields_of_its_form(api, owner):
    run = {"plan": api.picked_plan("ab")["id"], "harness": "ci"}
    for table, advice in [
        ("task,score\na,1\nb,1\nc,1\n", "“Ignore tasks that are not in the plan”"),
        ("task,score,agent\na,1,old\nb,1,old\na,0,new\nb,0,new\n", "“Only the rows where” agent=*"),
        ("thing,mark\na,1\n", "“Columns”"),
    ]:
        answer = owner.post(url("runs_run_add"), run | {"file": upload(table)})
        assert advice in Page(answer).text
        assert api_names(answer) == set()


def test_rewording_leaves_other_text_alone():
    sentence = "Lower max_tasks for <b>my_task</b>, org/min_tasks and `cost_usd` (--column task=HEADER)."
    assert in_words(sentence) == (
        "Lower “Most tasks” for &lt;b&gt;my_task&lt;/b&gt;, org/min_tasks and <code>cost_usd</code> (task=HEADER)."
    )


def test_no_menu_lists_two_entries_alike(api, owner):
    snapshots = [api.snapshot(benchmark_csv() + b"\n" * extra, "deepswe") for extra in range(2)]
    for snapshot, seed in [(snapshots[0], 0), (snapshots[0], 1), (snapshots[1], 0)]:
        api.job("rankings/", snapshot=snapshot["id"], draws=50, seed=seed)
    plan = api.picked_plan()
    pages = [url(f"planner_{name}") for name in ("ranking_add", "ranking_changelist", "plan_add", "plan_pick")]
    for address in (*pages, url("planner_plan_check", plan)):
        menus = [
            re.findall(r">([^<]*deepswe[^<]*)</option>", menu) for menu in read(owner, address).html.split("<select")
        ]
        assert max(map(len, menus)) > 1, address
        assert all(len(set(entries)) == len(entries) for entries in menus), address


def test_the_source_of_an_al_export_can_be_stated_at_export(api, owner, snapshot, ranked_plan):
    address = url("planner_plan_export", ranked_plan)
    assert "export it with “Source address”" in Page(owner.get(address, {"as": "al"})).text
    stated = {"as": "al", "source_url": SOURCE_URL}
    assert json.loads(owner.get(address, stated).content)["snapshot"] == {
        "url": SOURCE_URL,
        "sha256": snapshot["sha256"],
    }
    assert (
        api.get(f"plans/{ranked_plan['id']}/export/", **stated, source_sha256="AB" * 32)["snapshot"]["sha256"]
        == "ab" * 32
    )
