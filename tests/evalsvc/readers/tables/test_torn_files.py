"""A file that was cut off, or that is not the file at all, is refused as such."""

import json

import pytest

from tests.evalsvc.readers.harness_files import refusal
from tests.evalsvc.readers.more_harness_files import examples
from tests.evalsvc.readers.tables.packing import zip_of
from tests.evalsvc.readers.tables.rows import scores, table
from tests.planner.formats import trial_files

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 48213\n"


@pytest.mark.parametrize(
    ("header", "above", "whole", "cuts"),
    [
        ("model,score", "m,0.75", "m,0.85", ["m,0", "m,0.", "m,0.8"]),
        ("model,score,cost", "m,1,0.1234", "m,1,12.3456", ["m,1,1", "m,1,12.", "m,1,12.345"]),
        ("model,passed,total", "m,1,120", "m,1,345", ["m,1,3"]),
        ("model,score,output_tokens", "m,1,5000", "m,1,6789", ["m,1,6", "m,1,67"]),
    ],
)
def test_a_last_cell_that_is_shorter_than_all_above_it(header, above, whole, cuts):
    start = table(f"task,{header}", *(f"{task},{above}" for task in "abc"))
    assert len(scores(f"{start}d,{whole}")) == 4
    for cut in cuts:
        assert "row 5: the file looks cut off" in refusal(f"{start}d,{cut}").detail
        assert trial_files.refusal(f"{start}d,{cut}").code == "malformed_file"
        assert len(scores(f"{start}d,{cut}\n")) == 4


@pytest.mark.parametrize("cells", ["0.75 0.85 0.65 1", "0.75 0.5 0.25 0", "1 0 1 0", "0.5 0.5 0.5 0"])
def test_an_ordinary_file_needs_no_last_line_end(cells):
    rows = [f"t{at},{cell}" for at, cell in enumerate(cells.split())]
    assert scores(table("task,score", *rows).rstrip()) == list(map(float, cells.split()))


@pytest.mark.parametrize("format", examples())
@pytest.mark.parametrize("padding", ["", "\0" * 99])
def test_no_file_of_a_harness_is_read_once_it_is_cut(format, padding):
    folder = examples()[format]
    for name in (name for name in folder if not any(part in name for part in ("/agent/", "/verifier/", "/artifacts/"))):
        text = folder[name] if isinstance(folder[name], str) else json.dumps(folder[name])
        assert "cut off" in refusal(zip_of(folder | {name: text[: len(text) * 3 // 4] + padding})).detail


@pytest.mark.parametrize("name", ["results.jsonl", "results.csv", "results.parquet"])
def test_a_pointer_is_refused_even_beside_a_whole_file(name):
    folder = zip_of({name: POINTER, "other.csv": table("task,model,score", "a,m,1")})
    for refused in (refusal(POINTER), refusal(folder), trial_files.refusal(POINTER), trial_files.refusal(folder)):
        assert (refused.code, "`git lfs pull`" in refused.detail) == ("pointer_file", True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("/annex/objects/SHA256E-s9--0.csv\n", "git annex get"),
        ("\n<!DOCTYPE html><html>", "web page"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x80\x04\x95", "pickle"),
        (bytes(999), "only zeros"),
    ],
)
def test_what_is_sent_by_mistake_is_named(content, cause):
    assert cause in refusal(content).detail
