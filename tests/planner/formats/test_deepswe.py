import csv
import io
import json

import pytest

from tests.planner.formats.trial_files import deepswe_file, deepswe_row, imported, plain, refusal
from tests.shared_data import data_path


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


both_forms = pytest.mark.parametrize("saved", [deepswe_file, as_csv])


@both_forms
def test_the_real_rows(saved):
    rows = [json.loads(data_path(f"deepswe/raw-row-{name}.json").read_text()) for name in ("pass", "fail")]
    found = imported(saved(rows))
    high, medium = "gpt-5-6-sol::high", "gpt-5-6-sol::medium"
    runs = [("abs-stepped-slices", high, 1, 1.640183), ("quill-shared-toolbar-focus", medium, 11 / 13, 1.633711)]
    assert plain(found.trials) == (runs, {high: 1, medium: 0})
    assert found.format == "deepswe"


@both_forms
def test_the_full_score_is_taken_before_the_exclusions(saved):
    changes = [
        {"source": "other", "score_value": 1, "model": None},
        {"eval_scope": "subset", "score_value": 1},
        {"included_in_score": False, "errored": True, "score_value": 1},
        {"errored": True},
        {"f2p_total": 0},
        {"f2p_passed": None, "score_value": 1},
        {"f2p_passed": 5},
        {"cost_usd": None, "score_value": 1},
        {"cost_usd": -1},
        {"error_category": "timeout", "f2p_passed": 4, "score_value": 1, "a_new_key": [1]},
        {"cost_usd": 0},
    ]
    rows = [deepswe_row(at, **change) for at, change in enumerate(changes)]
    found = imported(saved([*rows, rows[-2]]))
    runs = [("alpha", "large::high", 0.75, None), ("alpha", "large::high", 1, 1.5)]
    assert plain(found.trials) == (runs, {"large::high": 3 / 8})
    assert found.excluded == {
        "other_benchmark": 1,
        "other_scope": 1,
        "not_included_in_score": 1,
        "errored": 1,
        "unusable_counts": 3,
        "unusable_cost": 2,
        "duplicate": 1,
    }


def test_a_null_effort():
    assert imported(deepswe_file([deepswe_row(reasoning_effort=None)])).trials.configurations == ("large::n/a",)


def test_a_file_larger_than_the_window_is_read_whole_and_refused_when_cut():
    text = json.dumps(deepswe_file([deepswe_row(at, critique="x" * 2000) for at in range(700)]))
    assert imported(text).trials.trial_count == 700
    assert refusal(text[: text.rindex("}, {") + 1]).code == "malformed_file"


def test_a_bad_value_names_its_row():
    refused = refusal(deepswe_file([deepswe_row(1), deepswe_row(2, cost_usd=float("nan"))]))
    assert refused.facts == {"member": "trials", "row": 2, "field": "cost_usd"}


@both_forms
def test_columns_cannot_switch_the_filters_off(saved):
    assert refusal(saved([deepswe_row()]), columns={"score": "partial"}).code == "invalid_columns"
