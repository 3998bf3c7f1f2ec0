from tests.evalsvc.tables.packing import zip_of
from tests.runs.formats.harness_files import note_codes, refusal, results, swebench_report, swebench_summary, upload


def run(name, reports, summary):
    files = {f"logs/{name}/large/{instance}/report.json": {instance: reports[instance]} for instance in reports}
    return {**files, f"large.{name}.json": summary, "predictions.jsonl": {"instance_id": "alpha", "model_patch": ""}}


def outcomes(*contents):
    return sorted(((r.task, r.score, r.error) for r in results(*contents)), key=repr)


def test_a_report_gives_the_share_of_tests_fixed_and_the_number_broken():
    found = upload(swebench_report(fixed=3, unfixed=1, broken=2))
    assert [(r.score, r.total, r.broken, r.cost_usd, r.id) for r in found.results] == [(0.75, 4, 2, None, None)]
    assert note_codes(found) == ["summary_missing"]


def test_a_report_without_tests_is_pass_or_fail():
    [result] = results({"alpha": {"resolved": True, "patch_successfully_applied": True}})
    assert (result.score, result.reward_only) == (1, True)


def test_the_summary_adds_only_what_has_no_report():
    summary = swebench_summary(["no-report"], ["alpha"], empty_patch=["empty"], error=["crashed", "empty"])
    files = run("one", swebench_report(fixed=1, unfixed=1), summary)
    expected = [("alpha", 0.5, None), ("crashed", None, "EvaluationError"), ("empty", 0, None), ("no-report", 1, None)]
    assert outcomes(zip_of(files)) == expected
    assert outcomes(summary, swebench_report(fixed=1, unfixed=1)) == expected
    assert outcomes(zip_of(files | {f"copy/{name}": content for name, content in files.items()})) == expected


def test_two_runs_with_equal_reports_are_two_attempts():
    report, summary = swebench_report(), swebench_summary(["alpha"])
    assert outcomes(zip_of(run("one", report, summary) | run("two", report, summary))) == [("alpha", 1, None)] * 2


def test_an_empty_patch_does_not_hide_behind_another_runs_report():
    first = run("one", {}, swebench_summary(empty_patch=["alpha"]))
    second = run("two", swebench_report(fixed=1, unfixed=1), swebench_summary(unresolved=["alpha"]))
    assert outcomes(zip_of(first | second)) == [("alpha", 0, None), ("alpha", 0.5, None)]


def test_equal_summaries_count_by_their_names_and_are_noted():
    summary = swebench_summary(["alpha"])
    for names, count in [(("a/run.json", "b/run.json"), 1), (("run.json", "run - Copy.json"), 2)]:
        found = upload(zip_of(dict.fromkeys(names, summary)))
        assert (len(found.results), note_codes(found)) == (count, ["possible_copies"])


def test_test_output_that_starts_like_json_does_not_refuse_the_run():
    files = run("one", swebench_report(), swebench_summary(["alpha"]))
    assert outcomes(zip_of(files | {"logs/one/large/alpha/test_output.txt": "{'a': 1}"})) == [("alpha", 1, None)]


def test_a_damaged_entry_is_refused():
    assert refusal(swebench_report() | {"beta": {"resolved": "yes"}}).facts["field"] == "resolved"
