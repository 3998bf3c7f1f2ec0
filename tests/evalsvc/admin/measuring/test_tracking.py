"""Past runs, upgrades and downloads in the admin."""

import csv
import io

from tests.api import Api, upload
from tests.evalsvc.admin.filling import confirm, open_form
from tests.evalsvc.admin.visiting import logged_in, read, url


def downloaded(client, **query):
    response = client.get(url("runs_run_download", **query))
    return "".join(row["label"] for row in csv.DictReader(io.StringIO(response.getvalue().decode())))


def test_an_upload_takes_a_date_a_choice_of_rows_and_a_metric(api, owner):
    plan = api.picked_plan("a")
    table = "task,agent,score,Tool calls,url\na,old,0,3,\na,new,1,1234,https://traces.example/1\n"

    def send(**typed):
        form = open_form(owner, url("runs_run_add", plan=plan["id"]))
        return form.send(owner, harness="ci", file=upload(table), **typed).content.decode()

    assert "Only the rows where" in send()
    assert "in the future" in send(where="agent=new", ran_at="2999-01-01T00:00")
    page = send(where="agent=new", metrics="calls=Tool calls", ran_at="2024-03-01T14:30")
    assert all(words in page for words in ("1 Mar 2024, 14:30", "1,234", 'href="https://traces.example/1"'))


def test_the_baseline_form_offers_an_upgrade_and_warns_of_a_past_date(api, owner):
    plan = api.picked_plan(configuration="old")
    old = api.baseline(api.run(plan, 0.4))
    past = open_form(owner, url("runs_baseline_add", run=api.run(plan, 0.3, ran_at="2024-01-01")["id"]))
    assert "replaces" not in past.values
    asked = past.send(owner)
    assert "not become current" in asked.content.decode()
    confirm(owner, asked)
    form = open_form(owner, url("runs_baseline_add", run=api.run(plan, 0.6, configuration="new")["id"]))
    assert "an upgrade from" in form.send(owner, replaces=old["id"]).content.decode()
    assert [each["replaces"] for each in api.list("baselines/", current="true")] == [old["id"]]
    assert "Upgrade to new" in read(owner, url("planner_plan_history", plan)).text


def test_the_download_has_what_the_list_shows_and_nothing_of_another_team(api, owner):
    plan = api.picked_plan("a")
    api.run(plan, 1, label="x", ran_at="2024-01-01")
    run = api.run(plan, 1, label="y", harness="laptop", metadata={"branch": "zebra"})
    queries = [{}, {"harness": "ci"}, {"days": 7}, {"q": "zebra"}, {"run": run["id"]}, {"run": "none"}]
    assert [downloaded(owner, **query) for query in queries] == ["yx", "x", "y", "y", "y", ""]
    assert "no filter lable" in read(owner, url("runs_run_download", lable="x")).text
    Api("other", "outsider")
    assert downloaded(logged_in("outsider")) == ""
