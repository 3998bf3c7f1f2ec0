"""A table as people, Windows and spreadsheets save it, read both as trials and as results."""

import csv
import io
import json
import lzma

import pytest

from evalsvc.limits import Limits
from tests.evalsvc.readers import harness_files
from tests.planner.formats import trial_files

HEADER = ["task", "model", "score", "cost_usd"]
ROWS = [["café", "large", "0.577", "1.234"], ["beta", "large", "1", "0.5"], ["gamma", "large", "0", ""]]
EXPECTED = [("beta", 1.0, 0.5), ("café", 0.577, 1.234), ("gamma", 0.0, None)]


def saved(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows([header, *rows])
    return text.getvalue()


def with_column(at, cells):
    return [[*row[:at], cell, *row[at + 1 :]] for row, cell in zip(ROWS, cells, strict=True)]


CLEAN = saved()
OBJECTS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
FORMS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": saved(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252 outside the names": "Résumé – März\n".encode("cp1252") + CLEAN.encode(),
    "Windows-1252 inside numbers": (
        saved(with_column(2, ["57,7~%", "100~%", "0~%"]), delimiter=";").encode().replace(b"~", b"\xa0")
    )
    .replace(b";\n", b";\x96\n")
    .replace(b".", b","),
    "accents apart": CLEAN.replace("é", "e\u0301"),
    "old Mac line ends": saved(lineterminator="\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons, decimal commas": saved(delimiter=";").replace(".", ","),
    "semicolons, decimal points": saved(delimiter=";"),
    "tabs, decimal commas": saved(delimiter="\t").replace(".", ","),
    "quoted decimal commas": saved(quoting=csv.QUOTE_ALL).replace(".", ","),
    "separator line": "sep=;\n" + saved(delimiter=";"),
    "title": '[Draft] "Results; by task, May\n,,,\nExported,2026-05-01\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "totals": CLEAN + "Total,,1.577,1.734\n",
    "totals in German": CLEAN + "Summe,,1.577,1.734\n",
    "comments": "# by hand\n" + CLEAN + "# end, at last\n",
    "joined files": saved(ROWS[:1]) + "\ufeff" + saved(ROWS[1:]),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "empty last cell dropped": CLEAN.replace(",\n", "\n"),
    "index column": saved([[at, *row] for at, row in enumerate(ROWS)], ["", *HEADER]),
    "headers as words": saved(header=["Task Name", "MODEL-NAME", " F2P Score", "Cost (USD)"]),
    "headers with marks": saved(header=["**task**", "Model:", "Score*", "\u200bcost"]),
    "percentages": saved(with_column(2, ["57.7%", "100 %", "0%"])),
    "percent in the header": saved(with_column(2, ["57.7", "100", "0"]), ["task", "model", "Score (%)", "Cost ($)"]),
    "truth values": saved(with_column(2, ["5.77E-01", "TRUE", "FALSE"])),
    "truth values in Italian": saved(with_column(2, ["0.577", "VERO", "FALSO"])),
    "ticks": saved(with_column(2, ["0.577", "✅", "❌"])),
    "missing in pandas": saved(with_column(3, ["1.234", "0.5", "<NA>"])),
    "words": saved(with_column(2, [".577", "Passed", "fail"])),
    "dollars": saved(with_column(3, ["$1.234", "0.50\u00a0USD", " $-   "])),
    "not available": saved(with_column(3, ["1.234", "0.5", "N/A"])),
    "a log in a cell": saved([[*row, 'a,"b"\n' * 30_000] for row in ROWS], [*HEADER, "log"]),
    "Markdown": "```\n|" + saved([["---"] * 4, *ROWS], delimiter="|", lineterminator="|\n|") + "\n```\n",
    "JSON array": json.dumps(OBJECTS),
    "JSON Lines from PowerShell": "\r\n".join(map(json.dumps, OBJECTS)).encode("utf-16"),
    "JSON envelope": json.dumps({"task": "all", "model": "large", "score": 0.5, "results": OBJECTS}),
}


def as_trials(content, **options):
    runs, _ = trial_files.plain(trial_files.imported(content, **options).trials)
    return [(task, score, cost) for task, _, score, cost in runs]


def as_results(content, **options):
    return sorted((result.task, result.score, result.cost_usd) for result in harness_files.results(content, **options))


readers = pytest.mark.parametrize("read", [as_trials, as_results])
refusers = pytest.mark.parametrize("refusal", [trial_files.refusal, harness_files.refusal], ids=["trials", "results"])


@readers
@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_values(read, content):
    assert read(content) == EXPECTED


@readers
@pytest.mark.parametrize(
    ("header", "row", "score"),
    [
        ("passed,total,score,reward", "1,4,0.9,1", 0.25),
        ("passed,total,score,reward", ",,0.9,1", 0.9),
        ("passed,total,score,reward", "0,0,,1", 1),
        ("passed,f2p_passed,f2p_total", "false,3,4", 0.75),
        ("passed,f2p_passed,f2p_total", "0,3,4", 0.75),
        ("passed,f2p", "0,0.5", 0.5),
        ("passed,f2p,f2p_total", "0,0.9,20", 0.9),
        ("passed,f2p_total,score", "1,4,0", 0.25),
        ("passed,Total ($)", "1,2", 1),
        ("Score (%)", "0.5%", 0.005),
        ("passed", "1", 1),
        ("resolved", "False", 0),
        ("score,f2p", "0.5,50%", 0.5),
        ("passed,total", '"1,000","4,000"', 0.25),
        ("passed,total", "500.0,2 000", 0.25),
    ],
)
def test_counts_win_over_a_score_and_a_score_over_a_verdict(read, header, row, score):
    assert read(f"task,model,{header}\na,m,{row}\n") == [("a", score, None)]


@readers
def test_thousands_follow_the_files_own_notation(read):
    assert read("task;model;passed;total;cost\na;m;500;2.000;1.234,50\n") == [("a", 0.25, 1234.5)]
    assert read('task,model,score,cost\na,m,1,"$1,234.50"\n') == [("a", 1, 1234.5)]


@readers
def test_a_chosen_column_is_not_overruled(read):
    content = "name,task,model,passed,total,metric\na,group,m,1,4,0.5\n"
    assert read(content, columns={"score": "Metric", "task": "name"}) == [("a", 0.5, None)]


@readers
def test_a_task_may_be_called_total(read):
    assert [task for task, _, _ in read("task,model,score\nTotal,m,1\nsum,m,0\n")] == ["Total", "sum"]


@refusers
@pytest.mark.parametrize(
    ("header", "row", "field", "cause"),
    [
        ("score", "60", "score", "0..100"),
        ("score", "-0.5", "score", "between 0 and 1"),
        ("score", "1e999", "score", "infinity"),
        ("score", "#DIV/0!", "score", "must be a number"),
        ("score", harness_files.SECRET, "score", "must be a number"),
        ("score,f2p", "0.5,0.6", "f2p", "disagree"),
        ("passed,total", "5,4", "passed", "above the `total` of 4"),
        ("passed,total", "1.5,4", "passed", "whole number"),
        ("passed,total", "TRUE,4", "passed", "must be a number"),
        ("passed,total", "1,", "total", "is missing"),
        ("passed,total", "1,0", "total", "is 0"),
        ("passed", "3", "passed", "no `total`"),
        ("score,cost", "1,-0.5", "cost_usd", "negative"),
        ("score,cost", "1,€2.50", "cost", "US dollars"),
        ("score,cost", '1,"1,234"', "cost", "ambiguous"),
    ],
)
def test_an_impossible_or_ambiguous_cell_is_refused_by_row_and_field(refusal, header, row, field, cause):
    refused = refusal(f"A title\ntask,model,{header}\n\na,m,{row}\n")
    assert (refused.status, refused.facts["row"], refused.facts["field"]) == (422, 4, field)
    assert cause in refused.detail


@refusers
@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ("", "empty_file", "empty"),
        (b"\xef\xbb\xbf \r\n", "empty_file", "empty"),
        ("[]", "empty_file", "no rows"),
        (saved([]), "empty_file", "no rows"),
        (CLEAN + "delta,large,0.", "malformed_file", "row 5: the file looks cut off"),
        (CLEAN + 'delta,large,1,"0.', "malformed_file", "row 5: the file is cut off"),
        ('task,model,score,note\na,m,1,"open\nb,m,0,"closed"\n', "malformed_file", "row 2"),
        (CLEAN + "delta,large,0,5,1,20\n", "malformed_file", "row 5: 6 cells stand under 4 headers"),
        (CLEAN.encode("utf-16")[:-1], "malformed_file", "cut off"),
        (json.dumps(OBJECTS)[:-9], "malformed_file", "cut off"),
        ("\n".join(map(json.dumps, OBJECTS))[:-1], "malformed_file", "cut off"),
        ("task,model,metric\na,m,1\n", "missing_column", "The headers are task, model, metric"),
        ("task,sk-0123,metric\na,m,1\n", "missing_column", "The headers are task, …, metric"),
        (f'x{{"a": 1,"id","error": "{harness_files.SECRET}"}}', "missing_column", "`task`. Name yours"),
        (f"{harness_files.SECRET},1\n", "unknown_format", "no known format"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0", "unknown_format", "Save a table as CSV UTF-8"),
        (lzma.compress(CLEAN.encode()), "unknown_format", "zip or tar.gz"),
        ({"runs": OBJECTS}, "unknown_format", "(--column rows=runs)"),
        ({"results": OBJECTS, "trials": OBJECTS}, "ambiguous_file", "`trials` is a second list"),
        (CLEAN.replace("score", "Score (%)"), "ambiguous_file", "1% or 100%"),
        ([{"task": "a", "model": "m", "score %": 0.5}], "ambiguous_file", "1% or 100%"),
    ],
)
def test_a_malformed_ambiguous_or_cut_off_file_is_refused(refusal, content, code, cause):
    refused = refusal(content)
    assert (refused.status, refused.code) == (400, code)
    assert cause in refused.detail


@refusers
def test_a_name_in_another_encoding_is_refused_not_guessed(refusal):
    assert "row 2: `task` is not valid Unicode. Save the file as UTF-8" in refusal(CLEAN.encode("cp1252")).detail


@refusers
@pytest.mark.parametrize("odd", [7, {"model": "large", "score": 1}])
def test_an_odd_json_row_is_not_dropped(refusal, odd):
    assert refusal([*OBJECTS, odd]).facts["row"] == 4


@refusers
@pytest.mark.parametrize("content", [CLEAN, OBJECTS], ids=["csv", "json"])
def test_a_mistake_in_columns_is_refused(refusal, content):
    assert "Did you mean score" in refusal(content, columns={"scoer": "metric"}).detail
    assert "`price` for `cost_usd`" in refusal(content, columns={"cost_usd": "price"}).detail


@refusers
@pytest.mark.parametrize("filler", ["x", "a,", '"\n",'])
def test_one_enormous_row_is_refused(refusal, filler):
    refused = refusal(CLEAN + filler * 400_000, limits=Limits(json_bytes=300_000))
    assert (refused.status, refused.facts["limit"]) == (413, "json_bytes")
