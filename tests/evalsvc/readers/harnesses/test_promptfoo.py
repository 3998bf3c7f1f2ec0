import json

import pytest

from tests.evalsvc.readers.harness_files import SECRET, note_codes, refusal, results, upload
from tests.evalsvc.readers.more_harness_files import promptfoo_output, promptfoo_row


def read(*rows, **options):
    return results(promptfoo_output(list(rows)), **options)


def test_a_row_gives_the_providers_figures_without_the_graders():
    [result] = read(promptfoo_row(success=False, description="Be\nbrief"))
    assert (result.task, result.score, result.error, result.cost_usd) == ("Be brief", 0, None, 0.01)
    assert result.metrics == {"input_tokens": 6, "cached_tokens": 2, "output_tokens": 3, "duration_s": 1.5}
    assert (result.finished_at, SECRET in repr(result)) == ("2026-03-01T10:20:30Z", False)


def test_a_scorer_names_the_graded_score_or_a_named_one():
    row = promptfoo_row(success=False)
    assert [read(row, scorer=scorer)[0].score for scorer in ("success", "score", "tone")] == [0, 0.5, 0.25]
    assert "success, score, tone" in refusal(promptfoo_output([row]), scorer="tune").detail


@pytest.mark.parametrize(
    ("marks", "error"),
    [
        ({"failureReason": 2, "gradingResult": None}, "ProviderError"),
        ({"failureReason": 2, "error": f"TypeError: {SECRET}"}, "TypeError"),
        ({"gradingResult": {"componentResults": [{"metadata": {"graderError": True}}]}}, "GraderError"),
    ],
)
def test_a_failed_call_is_no_zero(marks, error):
    [result] = read(promptfoo_row(success=False, **marks))
    assert (result.score, result.error) == (None, error)


def test_repeats_have_an_index_each_and_are_one_task():
    rows = [promptfoo_row(index, word) for index, word in enumerate(["alpha", "alpha", "beta", "beta"])]
    first, second, third, fourth = read(*rows)
    assert first.task == second.task != third.task == fourth.task
    assert (second.aliases, third.aliases) == (["0"], ["1"])


def test_tests_with_one_description_stay_apart():
    assert len({r.task for r in read(promptfoo_row(description="x"), promptfoo_row(1, "beta", description="x"))}) == 2


def test_another_test_in_the_same_place_is_another_task():
    [first], [second] = read(promptfoo_row()), read(promptfoo_row(word="beta"))
    assert (first.task == second.task, first.checksum == second.checksum) == (False, False)


def test_two_prompts_are_no_repetitions():
    output = promptfoo_output([promptfoo_row(), promptfoo_row(prompt=1, success=False)])
    assert refusal(output).facts == {"column": "promptIdx", "values": ["0", "1"]}
    assert [result.score for result in results(output, where={"promptIdx": "1"})] == [0]
    assert (
        refusal(output, where={"promptIdx": "2"}).code == refusal(output, where={"x": "1"}).code == "no_rows_selected"
    )


def test_a_cached_answer_counts_once():
    rows = [promptfoo_row(0, cached=True), promptfoo_row(1), promptfoo_row(2, cached=True, output="another")]
    found = upload(promptfoo_output(rows))
    assert [(r.error, r.cached) for r in found.results] == [("CachedRepeat", True), (None, None), (None, True)]
    assert note_codes(found) == ["cached_repeats", "cached_answers"]


def test_the_stats_must_agree():
    output = promptfoo_output([promptfoo_row(), promptfoo_row(1, "beta")])
    del output["results"]["results"][1]
    assert (refusal(output).facts["stated"], refusal(output).facts["read"]) == (2, 1)


def test_a_large_file_and_json_lines_give_the_same():
    rows = [promptfoo_row(at, str(at), at % 3 > 0, output="x" * 3000) for at in range(400)]
    found = results(json.dumps(promptfoo_output(rows)))
    assert (len(found), sum(result.score for result in found)) == (400, 266)
    assert results("\n".join(map(json.dumps, rows))) == found


def test_a_providers_address_is_not_kept():
    [result] = read(promptfoo_row(provider={"id": f"https://example.org/{'x' * 300}?key={SECRET}"}))
    assert len(result.model) == 8
