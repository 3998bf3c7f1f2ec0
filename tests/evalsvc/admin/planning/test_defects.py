"""The defect list, and the pages of the plans that it flags."""

from tests.api import Api, codes
from tests.evalsvc.admin.filling import confirm, open_form
from tests.evalsvc.admin.visiting import Page, logged_in, read, url

ENTRY = {"kind": "execution", "evidence": "It never builds."}


def test_a_confirmed_defect_is_flagged_wherever_its_plan_is_shown(api, owner, ranked_plan):
    task = ranked_plan["tasks"][0]["task"]
    tabs = [url(f"planner_plan_{tab}", ranked_plan) for tab in ("change", "history", "power", "check", "export")]

    def flags():
        return [
            *(f"on the defect list: {task}" in read(owner, tab).text for tab in tabs),
            *("Holds a defect" in read(owner, url(name)).text for name in ("index", "planner_plan_changelist")),
        ]

    defect = api.post("defects/", task=task, **ENTRY)
    assert not any(flags())
    api.post(f"defects/{defect['id']}/confirm/", 200)
    assert all(flags())
    api.post(f"defects/{defect['id']}/withdraw/", 200)
    assert not any(flags())


def test_a_misspelt_or_doubled_entry_gets_a_warning_and_a_question(api, owner):
    api.picked_plan(["parse-dates", "merge-trees"])
    misspelt, first, second = (
        api.post("defects/", task=task, **ENTRY) for task in ["parse-date", *["merge-trees"] * 2]
    )
    assert [codes(each) for each in (misspelt, first, second)] == [["unknown_task"], [], ["already_listed"]]
    assert "Did you mean parse-dates?" in misspelt["warnings"][0]["detail"]
    api.post(f"defects/{first['id']}/confirm/", 200)

    asked = open_form(owner, url("planner_defect_add")).send(owner, task="merge-tree", **ENTRY)
    assert "bars nothing" in Page(asked).text
    for defect, concern in ((misspelt, "bars nothing"), (second, "already confirmed")):
        asked = open_form(owner, url("planner_defect_confirm", defect)).send(owner)
        assert concern in Page(asked).text
    assert [each["status"] for each in api.list("defects/")] == ["proposed", "confirmed", "proposed"]
    confirm(owner, asked)
    assert "still keeps it out" in read(owner, url("planner_defect_withdraw", first)).text


def test_a_member_is_offered_to_withdraw_only_their_own_proposal(api):
    member = Api(user="mia", role="member")
    own, confirmed = (member.post("defects/", task=task, **ENTRY) for task in "ab")
    api.post(f"defects/{confirmed['id']}/confirm/", 200)
    entries = (own, confirmed, api.post("defects/", task="c", **ENTRY))
    offered = ["Withdraw" in read(logged_in("mia"), url("planner_defect_change", each)).text for each in entries]
    assert offered == [True, False, False]
