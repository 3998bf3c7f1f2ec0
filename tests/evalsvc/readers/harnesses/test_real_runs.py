"""Runs as harnesses really leave them, which the checks must let through."""

from hashlib import sha256

import pytest

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.harness_files import note_codes, refusal, results, summed_up, upload
from tests.evalsvc.readers.more_harness_files import STAMP, junit_case, junit_report
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import scores, table

FAILED, GO_FAILED = "<failure/>", '<failure message="Failed" type="">no</failure>'


def trial(number, task, reward, error=None, hour=9, seconds=40, **fields):
    span = {"started_at": f"2026-03-02T{hour:02}:00:00Z", "finished_at": f"2026-03-02T{hour:02}:00:{seconds:02}Z"}
    rewards = None if reward is None else {"reward": reward}
    return files.harbor_trial(number, task, rewards, error, agent_execution=span, **span, **fields)


def job(listed, present):
    """Its summary is that of the `listed` trials."""
    stats = {"reward_stats": {"reward": {}}, "exception_stats": {}}
    graded = [each for each in listed if each["verifier_result"]]
    for each in listed:
        if each in graded:
            reward = each["verifier_result"]["rewards"]["reward"]
            stats["reward_stats"]["reward"].setdefault(str(reward), []).append(each["trial_name"])
        if each["exception_info"]:
            stats["exception_stats"].setdefault(each["exception_info"]["exception_type"], []).append(each["trial_name"])
    mean = sum(each["verifier_result"]["rewards"]["reward"] for each in graded) / len(listed)
    group = stats | {"n_trials": len(graded), "metrics": [{"mean": mean}]}
    summary = {"n_total_trials": len(listed), "stats": {"evals": {"coder__large__adhoc": group}}}
    return zip_of(files.harbor_job(present) | {"job/result.json": summary})


GRADED = [trial(1, "a", 1), trial(2, "b", 0)]
UNSTARTED = [trial(number, task, None, "EnvironmentStartTimeoutError") for number, task in ((3, "c"), (4, "d"))]
REFILLS = [trial(5, "c", 1, hour=11), trial(6, "d", 1, hour=11)]


@pytest.mark.parametrize(("kept", "errors"), [([], {}), (UNSTARTED, {"EnvironmentStartTimeoutError": 2})])
def test_a_job_whose_failed_trials_were_run_again(kept, errors):
    found = upload(job(GRADED + UNSTARTED, GRADED + kept + REFILLS))
    assert (summed_up(found.results), note_codes(found)) == ((4, 0.75, errors), ["summary_outdated"])


def test_a_graded_trial_that_was_deleted_or_run_again_does_not_go_unseen():
    again = trial(7, "b", 1, hour=11)
    assert summed_up(results(job(GRADED, [GRADED[0], again]))) == (2, 1, {"NoResult": 1})
    assert refusal(job(GRADED, [*GRADED, again])).code == "retried_attempts"


def test_a_summary_that_is_outdated_still_holds_the_trials_that_it_lists():
    assert refusal(job(GRADED + UNSTARTED, [GRADED[0], trial(2, "b", 1), *REFILLS])).code == "summary_mismatch"


@pytest.mark.parametrize(
    ("error", "reward", "seconds", "score"),
    [
        *((error, reward, 40, reward) for error in ("NonZeroAgentExitCodeError", "RuntimeError") for reward in (0, 1)),
        ("NonZeroAgentExitCodeError", 0, 3, None),
        ("ApiRateLimitError", 0, 40, None),
        ("DaytonaConnectionError", 0, 40, None),
    ],
)
def test_a_grade_beside_an_exception_in_a_file_that_states_no_policy(error, reward, seconds, score):
    assert scores(trial(1, "a", reward, error, seconds=seconds)) == [score]


def test_a_grade_beside_an_agents_crash_counts_in_other_formats_too():
    crashed = more.terminal_trial(resolved=False, failure="unknown_agent_error")
    for content in (
        more.terminal_results([crashed]),
        more.tau2_run([more.tau2_simulation(reward=0, ending="agent_error")]),
        table("task,score,exit_code", "a,0,1"),
        table("task,score,reward,exception_type", "a,,0,NonZeroAgentExitCodeError"),
    ):
        assert scores(content) == [0]


def test_a_value_that_is_new_in_every_trial_is_no_condition():
    def with_settings(*settings):
        return [trial(at, "ab"[at // 2], 1, config={"agent": each}) for at, each in enumerate(settings)]

    assert len(results(*with_settings(*({"kwargs": {"ticket": f"x{n}"}, "env": {"N": n}} for n in range(4))))) == 4
    assert len(results(*with_settings(*({"kwargs": {"seed": n % 2}} for n in range(4))))) == 4
    assert refusal(*with_settings(*({"kwargs": {"ticket": n % 2}} for n in range(4)))).code == "several_conditions"
    assert refusal(*with_settings(*({"kwargs": {"ticket": n}} for n in range(2)))).code == "several_conditions"
    assert len(results(table("task,config,score", *(f"{'ab'[n // 2]},runs/{n}.yaml,1" for n in range(4))))) == 4


def cases(*outcomes):
    return [junit_case(name, inside) for name, inside in outcomes]


def test_pytest_writes_a_failed_try_like_a_pass():
    report = junit_report(
        *cases(("a", ""), ("b", ""), ("b", ""), ("b", FAILED), ("c", ""), ("c", "")), name="pytest", tests=6
    )
    assert summed_up(results(report)) == (3, 0.667, {"Replaced": 3})


def test_gotestsum_lists_the_failures_first():
    report = junit_report(*cases(*((name, GO_FAILED) for name in "abaa"), *((name, "") for name in "cdb")), tests=7)
    assert (summed_up(results(report)), note_codes(upload(report))) == ((4, 0.75, {"Replaced": 3}), ["retried"])
    twice_each = junit_report(*cases(("a", GO_FAILED), *((name, "") for name in "abb")), tests=4)
    assert summed_up(results(twice_each)) == (4, 0.75, {})


def test_other_runners_list_each_try_or_mark_it():
    listed = junit_report(*cases(("a", FAILED), ("a", ""), ("b", "")), tests=3)
    marked = junit_report(*cases(("a", "<flakyFailure/>"), ("b", "")), tests=2)
    assert summed_up(results(listed)) == summed_up(results(marked)) == (2, 1, {"Replaced": 1})
    assert summed_up(results(listed, where={"tries": "*"})) == (3, 0.75, {})


@pytest.mark.parametrize(
    ("name", "error", "score"),
    [
        ("refunds", 'type="java.lang.NullPointerException"', 0),
        ("test_refunds", 'type="KeyError" message="x"', 0),
        ("refunds", r'type="Shop\Broken"', 0),
        ("refunds", 'type="java.net.ConnectException"', None),
        ("initializationError", 'type="java.lang.IllegalStateException"', None),
        ("test_refunds", 'message="failed on setup with KeyError"', None),
    ],
)
def test_an_error_is_a_failure_where_it_is_an_exception_in_the_test(name, error, score):
    assert scores(junit_report(junit_case(name, f"<error {error}/>"), tests=1, failures=0, errors=1)) == [score]


def test_a_todo_is_no_pass():
    todo = '<testcase name="later" time="0"/>'
    run = cases(("a", ""), ("b", FAILED))
    assert summed_up(results(junit_report(*run, todo, tests=2))) == (2, 0.5, {"Skipped": 1})
    assert "todo" in refusal(junit_report(*run, todo, todo.replace("later", "quick"), tests=3)).detail
    assert scores(junit_report(junit_case(inside=f'<skipped type="todo"/>{FAILED}'))) == [None]


def test_a_test_keeps_its_name_when_promptfoo_filters():
    tests = [("apple", None), ("birch", "Reverse"), ("cedar", None), ("daisy", "Reverse")]

    def names(chosen):
        rows = [more.promptfoo_row(at, word, description=text) for at, (word, text) in enumerate(chosen)]
        config = {"config": {"tests": [{"description": text} for _, text in tests]}}
        return [result.task for result in results(more.promptfoo_output(rows) | config)]

    assert (names(tests)[2:], len(set(names(tests)))) == (names(tests[2:]), 4)


def test_promptfoos_csv_gives_what_its_json_does():
    group = "Status,Score,Named Scores,Metric: tone,Grader Reason,Comment"
    content = table(
        f"Description,word,[small] Say {{{{word}}}},{group},[large] Say it,{group}",
        "one,a,x,PASS,1.00,,0.25,ok,,x,PASS,1.00,,,ok,",
        "two,b,x,FAIL,0.50,,0.75,no,,x,PASS,1.00,,,ok,",
        "three,c,API error: 503,ERROR,0.00,,,,,x,PASS,1.00,,,ok,",
    )
    assert refusal(content).facts["values"] == ["large", "small"]
    small = {"where": {"provider": "small"}}
    assert [(r.task, r.score, r.error) for r in results(content, **small)] == [
        ("one", 1, None),
        ("two", 0, None),
        ("three", None, "ProviderError"),
    ]
    assert scores(content, scorer="score", **small) == [1, 0.5, None]
    assert scores(content, scorer="tone", **small) == [0.25, 0.75, None]


def chosen_samples(numbers):
    """As lm-eval logs them: the documents in the data set's order, under the numbers in the order of `--samples`."""
    hashes = {"prompt_hash": "p", "target_hash": "t"}
    samples = [
        more.lm_eval_sample(number, acc=document % 2) | hashes | {"doc_hash": f"document-{document}"}
        for number, document in zip(numbers, sorted(numbers), strict=True)
    ]
    summary = more.lm_eval_results(sum(sample["acc"] for sample in samples) / len(samples), len(samples))
    summary["n-samples"]["quiz"]["original"] = 99
    summary["task_hashes"] = {"quiz": sha256("".join(f"{s['doc_hash']}pt" for s in samples).encode()).hexdigest()}
    return samples, summary


@pytest.mark.parametrize("samples_name", [f"samples_quiz_{STAMP}.jsonl", "renamed.jsonl"])
@pytest.mark.parametrize("summary_name", [f"results_{STAMP}.json", f"mine_{STAMP}.json", "results.json"])
def test_lm_evals_chosen_samples_get_their_own_numbers_and_their_summary_under_any_name(samples_name, summary_name):
    samples, summary = chosen_samples([5, 2, 7, 0])
    found = results(zip_of({samples_name: samples, summary_name: summary}))
    assert [(r.task, r.checksum, r.model) for r in found] == [
        (f"quiz/{n}", f"document-{n}", "maker/large") for n in (0, 2, 5, 7)
    ]
    assert refusal(zip_of({samples_name: samples[:3], summary_name: summary})).code == "summary_mismatch"


def test_rows_of_several_processes_are_rightly_numbered_already():
    samples = [more.lm_eval_sample(number) for number in (0, 5, 9, 2, 7)]
    assert [result.task for result in results(samples)] == ["0", "5", "9", "2", "7"]
    assert refusal(chosen_samples([5, 2, 7, 0])[0]).code == "ambiguous_file"
