from tests.evalsvc.readers.harness_files import note_codes, refusal, results, swebench_report, swebench_summary, upload
from tests.evalsvc.readers.tables.packing import zip_of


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


def test_every_listed_instance_ends_as_a_result_or_an_error():
    more = {"incomplete_ids": ["b"], "submitted_ids": ["a", "c"], "completed_ids": ["d"], "pending_ids": ["e"]}
    errors = {task: error for task, _, error in outcomes(swebench_summary(["a"]) | more)}
    assert errors == {"a": None, "b": "NoResult", "c": "NoResult", "d": "Unscored", "e": "pending"}


def test_the_summary_can_blame_the_environment_for_a_graded_report():
    summary = swebench_summary(unresolved=["alpha"]) | {"infra_failure_ids": ["alpha"]}
    [result] = results(zip_of(run("one", swebench_report(fixed=1, unfixed=1), summary)))
    assert (result.score, result.error, result.withheld_score) == (None, "InfrastructureError", 0.5)


def test_a_summary_must_agree_with_itself_and_with_its_reports():
    assert refusal(swebench_summary(["a"]) | {"resolved_instances": 2}).code == "summary_mismatch"
    assert refusal(swebench_summary(["a"], ["a"])).facts["field"] == "resolved_ids"
    assert refusal(zip_of(run("one", swebench_report(), swebench_summary([], ["alpha"])))).code == "summary_mismatch"


def test_another_harnesss_lists_are_not_claimed():
    assert refusal({"resolved_ids": ["a"], "unresolved_ids": ["b"], "pass_at_k": {}}).code == "summary_mismatch"


def test_two_models_are_no_repetitions():
    both = zip_of({f"{model}.run.json": swebench_summary(["a"], [model]) for model in ("large-1.5", "small")})
    assert refusal(both).facts["values"] == ["large-1.5", "small"]
    assert [result.task for result in results(both, where={"model": "small"})] == ["small", "a"]


def test_a_summary_keeps_the_identity_that_stored_runs_hold():
    assert results(swebench_summary(["a"], ["b"], ["c"], ["d"]))[0].trial == "bb1b459879b169c1e53e7ca93a400bc0"
