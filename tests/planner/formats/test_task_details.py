import io

import pytest

from evalsvc.limits import Limits
from evalsvc.refusal import Refusal
from planner.formats.task_details import read_task_details
from tests.evalsvc.readers.tables.packing import as_bytes
from tests.shared_data import data_path, deepswe_trials


def read(content):
    return read_task_details(io.BytesIO(as_bytes(content)), "tasks.json", limits=Limits())


def test_the_real_file_describes_every_task():
    details = read(data_path("deepswe/tasks.json").read_bytes())
    assert sorted(details) == [task.name for task in deepswe_trials().tasks]
    task = details["abs-stepped-slices"]
    assert (task["title"], task["language"]) == ("Add stepped slices for arrays and strings", "go")
    assert (task["repository"], task["repository_url"]) == ("abs-lang/abs", "https://github.com/abs-lang/abs")
    assert task["description"].startswith("Add stepped slice parsing")


def test_text_is_fit_to_store_and_only_a_web_address_is_a_link():
    row = {"id": "a", "problem_title": "x" * 300, "display_description": "a\0b", "repository_url": "javascript:go()"}
    expected = {"title": "x" * 199 + "…", "description": "a b", "language": "", "repository": "", "repository_url": ""}
    assert read({"rows": [row]}) == {"a": expected}


def test_a_spreadsheet_will_do():
    assert read("Task;Title\na;First\n")["a"]["title"] == "First"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "empty_file"),
        ('{"rows": [{"id": "a", "language": "go"}', "malformed_file"),
        ("task,model,score\na,m,1\n", "missing_column"),
        ("task,title\na,Café\n".encode("cp1252"), "invalid_task"),
        ("id,language\na,go\na,rust\n", "invalid_task"),
        ({"rows": [{"id": "a", "language": ["go"]}]}, "invalid_task"),
    ],
)
def test_refusals(content, code):
    with pytest.raises(Refusal) as caught:
        read(content)
    assert caught.value.code == code
