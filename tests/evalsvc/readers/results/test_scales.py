"""A stated scale, in every format that has a free score."""

import random

import pytest

from evalsvc.readers.tables.scale import Scale
from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more
from tests.evalsvc.readers.harness_files import refusal, results
from tests.evalsvc.readers.tables.rows import scores, table, trial_scores

BEST = {"best": 8}


def in_csv(grades):
    return table("task,score,best", *(f"t{at},{grade},8" for at, grade in enumerate(grades)))


def in_rows(grades):
    return {"mean_score": 3, "results": [{"task": f"t{at}", "reward": g, **BEST} for at, g in enumerate(grades)]}


def in_harbor(grades):
    return [files.harbor_trial(at, f"t{at}", {"reward": grade, **BEST}) for at, grade in enumerate(grades)]


def in_inspect(grades):
    log = files.inspect_log([files.inspect_sample(at, value=grade, **BEST) for at, grade in enumerate(grades)])
    return log | {"results": {"scores": [{"name": "match", "metrics": {"mean": {"value": 3}}}]}}


def in_tau_bench(grades):
    return [more.tau_trial(at, reward=grade) | BEST for at, grade in enumerate(grades)]


def in_tau2(grades):
    return more.tau2_run([more.tau2_simulation(at, f"t{at}", grade) | BEST for at, grade in enumerate(grades)])


def in_lm_eval(grades):
    return [more.lm_eval_sample(at, stars=grade) | BEST for at, grade in enumerate(grades)]


def in_promptfoo(grades):
    return [more.promptfoo_row(at, str(at), namedScores={"stars": grade}, **BEST) for at, grade in enumerate(grades)]


def in_junit(grades):
    stated = '<properties><property name="stars" value="{}"/><property name="best" value="8"/></properties>'
    return more.junit_report(*(more.junit_case(f"t{at}", stated.format(grade)) for at, grade in enumerate(grades)))


@pytest.mark.parametrize(
    "write", [in_csv, in_rows, in_harbor, in_inspect, in_tau_bench, in_tau2, in_lm_eval, in_promptfoo, in_junit]
)
@pytest.mark.parametrize(
    ("scale", "grades", "right"),
    [
        ("1..5", [5, 4, 1, 3], [1, 0.75, 0, 0.5]),
        ("0..100", [100, 85, 1, 0], [1, 0.85, 0.01, 0]),
        ("-1..1", [-1, 0, 1], [0, 0.5, 1]),
        ("5..1", [1, 4], [1, 0.25]),
        ("0..best", [2, 7], [0.25, 0.875]),
        ("partial=0.5", ["correct", "Partial", "incorrect"], [1, 0.5, 0]),
        ("ACCEPTED=1,judge down=error,*=0", ["ACCEPTED", "TIMEOUT", "JUDGE_DOWN", "WRONG"], [1, 0, None, 0]),
        ("1..5,0=error", [5, 0], [1, None]),
    ],
)
def test_every_format_takes_a_scale(write, scale, grades, right):
    options = {"scorer": "stars"} if write in (in_promptfoo, in_junit) else {}
    found = results(write(grades), scale=scale, **options)
    assert [result.score for result in found] == right
    assert {result.scale for result in found} == {str(Scale.parse(scale))}


def test_so_do_objects_keyed_by_task_and_published_trials():
    assert scores({"a": 85, "b": 40}, scale="0..100") == [0.85, 0.4]
    assert trial_scores(table("task,model,score", "a,m,4", "b,m,2"), scale="1..5") == [0.75, 0.25]
    assert trial_scores(table("task,large,small", "a,5,2", "b,4,1"), scale="1..5") == [1, 0.25, 0.75, 0]


def test_a_percent_sign_a_verdict_and_a_blank_keep_their_meaning():
    assert scores(in_csv(["60%", "pass", "", "not run", '"62,5"']), scale="0..100") == [0.6, 1, None, None, 0.625]
    assert scores(in_csv(["4/5"])) == scores(in_csv(["4 / 5"]), scale="0..100") == [0.8]


def test_any_linear_scale_gives_the_same_scores():
    rng = random.Random(0)
    for _ in range(30):
        worst, width, shares = rng.randint(-50, 50), rng.randint(1, 500), [rng.randint(0, 8) / 8 for _ in range(5)]
        content = in_csv([worst + width * share for share in shares])
        assert scores(content, scale=f"{worst}..{worst + width}") == pytest.approx(shares)


@pytest.mark.parametrize(
    ("grade", "scale", "field"), [(6, "1..5", "score"), (0, "1..5", "score"), (1, "0..most", "most")]
)
def test_a_value_off_the_scale_is_refused(grade, scale, field):
    assert refusal(in_csv([grade]), scale=scale).facts["field"] == field


@pytest.mark.parametrize(
    "scale", ["5", "1..1", "1..5,0..9", "good=7", "good", "a=1,A=0", ",", "=1", "a=1\n", "x" * 2000]
)
def test_a_scale_that_cannot_be_read_is_refused(scale):
    assert refusal(in_csv([1]), scale=scale).code == "invalid_scale"


def test_two_spellings_of_a_scale_are_one():
    spellings = {str(Scale.parse(text)) for text in ("1..5,b=1,a=0.50", "A=0.5, 1 to 5.0, B=1", "1-5,a=0.5,b=1.0")}
    assert spellings == {str(Scale.parse(*spellings))} == {"1..5,a=0.5,b=1"}
