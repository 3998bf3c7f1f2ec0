import pytest

from tests.api import CONFIGURATION, CONTRAST, Api, codes


@pytest.fixture
def member(api):
    return Api(user="member", role="member")


def propose(api, task):
    return api.post("defects/", task=task, kind="evaluation", evidence="The verifier passes an empty patch.")


def test_an_entry_counts_from_its_confirmation_until_it_is_withdrawn(api, member, ranking, ranked_plan):
    task = ranked_plan["tasks"][0]["task"]

    def skipped_as_defective():
        preview = api.post("plans/preview/", 200, ranking=ranking["id"], configuration=CONFIGURATION, max_tasks=8)
        return [step["task"] for step in preview["skipped"] if step["reason"] == "defect"]

    assert not api.list("defects/")
    route = f"defects/{propose(member, task)['id']}/"
    assert skipped_as_defective() == []
    member.post(f"{route}confirm/", 403)
    assert api.post(f"{route}confirm/", 200)["confirmed_by"] == "owner"
    assert skipped_as_defective() == api.list("plans/")[0]["defective_tasks"] == [task]
    assert "defective_tasks" in codes(api.get(f"plans/{ranked_plan['id']}/"))
    assert "defective_tasks" in codes(api.compare(api.run(ranked_plan, 0.6), api.run(ranked_plan, 0.5)))
    member.post(f"{route}withdraw/", 403)
    api.post(f"{route}withdraw/", 200)
    assert skipped_as_defective() == api.list("plans/")[0]["defective_tasks"] == []
    assert api.post(f"{route}confirm/", 409)["code"] == "defect_withdrawn"


def test_no_source_lets_a_defective_task_into_a_new_plan(api, snapshot):
    request = {"snapshot": snapshot["id"], "reference": CONFIGURATION, "contrast": CONTRAST, "budget_usd": 8}
    search = api.job("searches/", **request, chance_checks=0)
    task = search["tasks"][0]["task"]
    api.post(f"defects/{propose(api, task)['id']}/confirm/", 200)
    assert api.post("plans/", 422, name="p", search=search["id"])["tasks"] == [task]
    assert api.post("plans/", 422, name="p", tasks=[{"task": task}])["tasks"] == [task]
    for made in (
        api.post("plans/", name="p", tasks="all", snapshot=snapshot["id"]),
        api.job("searches/", **request, chance_checks=0),
    ):
        assert task not in [each["task"] for each in made["tasks"]]


def test_an_entry_needs_evidence_and_its_author_may_withdraw_it(member):
    assert "evidence" in member.post("defects/", 400, task="a", kind="execution", evidence=" ")["detail"]
    assert member.post(f"defects/{propose(member, 'a')['id']}/withdraw/", 200)["status"] == "withdrawn"
