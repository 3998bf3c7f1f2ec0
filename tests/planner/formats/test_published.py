import random

import pytest

from evalsvc.limits import Limits
from tests.evalsvc.readers.tables.packing import gzip_of, tar_gz_of, zip_of
from tests.planner.formats.trial_files import imported, plain, refusal
from tests.shared_data import data_path, deepswe_trials

TABLE = "task,model,effort,score,cost\nb,large,low,1,2\na,large,low,0.5,0\na,small,,0.25,\n"


def test_the_real_trials_equal_an_independent_reading():
    found = imported(data_path("deepswe/trials.csv").read_bytes())
    assert plain(found.trials) == plain(deepswe_trials())
    assert (found.trials.trial_count, len(found.trials.tasks), len(found.trials.configurations)) == (22_417, 113, 50)
    assert (found.format, found.excluded) == ("table", {})


def test_names_are_sorted_and_a_zero_cost_is_unpriced():
    runs = [("a", "large::low", 0.5, None), ("a", "small::n/a", 0.25, None), ("b", "large::low", 1, 2)]
    assert plain(imported(TABLE).trials) == (runs, {"large::low": 0.75, "small::n/a": 0.25})


def test_the_order_of_rows_leaves_no_trace():
    rng = random.Random(0)
    rows = [f"t{rng.randrange(9)},m{rng.randrange(4)},{rng.random()},{rng.random()}\n" for _ in range(400)]
    first = imported("task,model,score,cost\n" + "".join(rows))
    rng.shuffle(rows)
    assert plain(imported("task,model,score,cost\n" + "".join(rows)).trials) == plain(first.trials)


@pytest.mark.parametrize(
    ("header", "row", "name"),
    [
        ("configuration", "large::low", "large::low"),
        ("configuration", "large", "large::n/a"),
        ("configuration,model,effort", "large::low,large,low", "large::low"),
        ("configuration,model", "large-with-tools,large", "large-with-tools::n/a"),
        ("model,reasoning", "large\xa0v2,High", "large v2::high"),
        ("model,reasoning", "large,none", "large::none"),
        ("model,reasoning", "large,N/A", "large::n/a"),
    ],
)
def test_a_configuration_is_named_by_model_and_effort(header, row, name):
    assert imported(f"task,score,{header}\na,1,{row}\n").trials.configurations == (name,)


@pytest.mark.parametrize(
    ("header", "rows", "full_score"),
    [
        ("full_score,score_value", ["40%,1", "0.4,1"], 0.4),
        ("score_value,resolved,reward", ["1,0,0", "0,0,0"], 0.5),
        ("resolved,reward", ["true,0", "true,0"], 1),
        ("reward", ["1", "0"], 0.5),
        ("notes", ["", ""], 0.75),
    ],
)
def test_the_full_score_is_stated_or_averaged(header, rows, full_score):
    content = f"task,model,score,{header}\n" + "".join(f"a,m,0.75,{row}\n" for row in rows)
    assert imported(content).trials.full_scores.tolist() == [full_score]


def test_exact_repeats_are_dropped_before_the_full_score_is_taken():
    found = imported("trial,task,model,score\n1,a,m,1\n2,a,m,0\n1,a,m,1\n1,b,m,0\n1,a,m,1\n,b,m,0\n,b,m,0\n")
    assert (found.excluded, found.trials.trial_count) == ({"duplicate": 2}, 5)
    assert found.trials.full_scores.tolist() == [0.2]


def test_rows_without_a_score_are_counted_and_leave_no_empty_task_or_configuration():
    found = imported("task,model,reward\na,m,1\nb,m,unscored\nc,lost,\na,m,-1\nTotal,,1\n")
    assert found.excluded == {"errored": 1, "summary_row": 1, "unscored": 2}
    assert plain(found.trials) == ([("a", "m::n/a", 1, None)], {"m::n/a": 1})


def test_the_first_json_row_may_lack_its_score():
    assert imported([{"task": "a", "model": "m"}, {"task": 7, "model": "m", "score": 1}]).excluded == {"unscored": 1}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("trial,task,model,score\n1,a,m,1\n2,a,m,1\n1,a,m,0\n", "row 4: `trial` is that of row 2"),
        ("task,model,score,full_score\na,m,1,0.5\nb,m,1,0.6\n", "row 3: `full_score` is 0.6, but 0.5"),
        ("task,model,configuration,score\na,m,other::low,1\n", "row 2: `configuration` disagrees"),
        ("task,model,score\na,large,1\nb,Large,1\n", "row 3: `model` gives Large::n/a, and an earlier row large"),
        ("task,configuration,effort,score\na,m::low,high,1\n", "row 2: `configuration` disagrees"),
        ("task,model,score\na,large,1\nb,large.,1\n", "row 3: `model` gives large.::n/a"),
        ("task,model,score\nalpha,m,1\nAlpha,m,1\n", "row 3: `task` gives Alpha, and an earlier row alpha"),
        ("task,model,score,resolved\na,m,1,yes\nb,m,0.2,\n", "row 3: `full_score` would leave out this row"),
        ("task,model,score\na,,1\n", "row 2: `model` is missing"),
        ("task,model,score\na,m,\n", "every row is excluded (1 unscored)"),
    ],
)
def test_contradictions_are_refused(content, cause):
    refused = refusal(content)
    assert refused.status == 422
    assert cause in refused.detail


def test_a_table_of_results_is_not_a_snapshot():
    assert refusal("task,score\na,1\n").facts["field"] == "model"


@pytest.mark.parametrize("pack", [zip_of, tar_gz_of, lambda files: gzip_of(files["v1/trials.csv"])])
def test_an_archive_gives_the_same_snapshot(pack):
    files = {"README.txt": "About", "tasks.json": {"rows": [{"id": "a"}]}, "v1/trials.csv": TABLE}
    assert plain(imported(pack(files)).trials) == plain(imported(TABLE).trials)


def test_two_files_of_trials_are_not_merged():
    assert refusal(zip_of({"a.csv": TABLE, "copy.csv": TABLE})).code == "ambiguous_file"


def test_a_workbook_is_refused_with_the_way_out():
    assert "Save a workbook as CSV" in refusal(zip_of({"xl/workbook.xml": "<x/>"})).detail


@pytest.mark.parametrize(
    ("limit", "enough"),
    [("snapshot_trials", 3), ("snapshot_tasks", 2), ("snapshot_configurations", 2), ("snapshot_bytes", len(TABLE))],
)
def test_each_limit_is_exact(limit, enough):
    assert imported(TABLE, limits=Limits(**{limit: enough})).trials.trial_count == 3
    refused = refusal(TABLE, limits=Limits(**{limit: enough - 1}))
    assert (refused.status, refused.facts["limit"]) == (413, limit)


def test_progress_rises_to_one_and_can_cancel():
    class Cancelled(Exception):
        pass

    def cancel(share):
        if share > 0.3:
            raise Cancelled(share)

    content = "task,model,score,log\n" + f"a,m,1,{'x' * 100_000}\n" * 50
    shares = []
    imported(content, progress=shares.append)
    assert shares == sorted(shares)
    assert (shares[0], shares[-1]) == (0, 1)
    with pytest.raises(Cancelled) as caught:
        imported(content, progress=cancel)
    assert caught.value.args[0] < 0.6
