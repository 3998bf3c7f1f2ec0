"""A Python program that was written against a release still imports what it did, and its calls still bind."""

import json
import tomllib

import pytest

from tests.compatibility.names import broken_promise, task_names
from tests.compatibility.test_releases import every_release
from tests.shared_data import ROOT

OFFERED = ("evalsvc.client:", "evalsvc.cli.main:", "evalsvc.wsgi:", "evalsvc.celery:")  # as the user docs show


def recorded(release):
    return json.loads((release / "names.json").read_text())


@every_release
def test_offered_names_keep_their_paths_and_keywords(release):
    names = {path: words for path, words in recorded(release)["names"].items() if path.startswith(OFFERED)}
    assert [f"{path} {why}" for path, words in names.items() if (why := broken_promise(path, words))] == []


@every_release
def test_queued_messages_and_installed_scripts_find_their_code(release):
    assert set(recorded(release)["tasks"]) <= set(task_names())
    assert (
        tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["scripts"]["evalsvc"]
        in recorded(release)["names"]
    )


def sample(first, second=None, *, needed, optional=None): ...


@pytest.mark.parametrize(
    ("promised", "holds"),
    [
        ("first *needed", True),
        ("/other second= *needed *optional=", True),
        ("renamed *needed", False),
        ("second first *needed", False),
        ("first *needed=", False),
        ("first", False),
        ("first *needed *dropped=", False),
        ("first second= optional= *needed", False),
    ],
)
def test_the_check_sees_each_way_to_break_a_call(promised, holds):
    assert (broken_promise(f"{__name__}:sample", promised) is None) == holds
    assert broken_promise(f"{__name__}:absent", promised) == "is gone"
