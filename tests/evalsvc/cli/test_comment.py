from evalsvc.cli.names import Names
from evalsvc.cli.views import markdown
from evalsvc.client import Client
from evalsvc.contract.notice import Notice


def test_the_fullest_comment_has_fifteen_lines_above_the_fold(cli, api):
    plan = api.picked_plan([f"t{at}" for at in range(60)])
    results = [
        {"task": f"t{at}", "score": at / 200, "cost_usd": 2 + at / 99, "url": f"https://logs.example/{at}"}
        for at in range(60)
    ]
    made = api.compare(api.post("runs/", plan=plan["id"], harness="ci", results=results), api.run(plan, 0.9, 1.0))
    notices = [Notice("some", f"Notice\n{at}.") for at in range(9)]
    with Client() as client:
        trial = markdown.Trial("$3.00.", "a" * 40, "b" * 40)
        comment = markdown.verdict(client.get_comparison(made["id"]), Names(client), ("Gate", "failed"), notices, trial)

    above, _, folded = comment.partition("<summary>")
    assert len(above.splitlines()) == 15
    for part in ("**Score:** Worse", "**Cost:** Costlier", "**Spent:** \\$3.00", "[trace](https://logs.example/0)"):
        assert part in above
    assert above.count("% interval") == 2
    assert folded.startswith("Details, and 6 warnings") and "Notice 8." in folded
