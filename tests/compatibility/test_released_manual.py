"""The commands and programs of release 0.2.0's manual, with the changelog's steps to upgrade and nothing else."""

import shutil

import pytest

from tests.compatibility.source import released_code
from tests.evalsvc.cli.conftest import cli  # noqa: F401
from tests.evalsvc.cli.test_manual import follow
from tests.shared_data import data_path

GUIDES = ("choose-a-plan", "choose-among-models", "gate-a-pull-request", "use-python", "use-your-own-benchmark")


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    return released_code(tmp_path_factory.mktemp("code"), "0.2.0")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["README", "docs/tutorial", "docs/case-study", *(f"docs/guides/{g}" for g in GUIDES)])
def test_a_page_still_runs(cli, capsys, released, tmp_path, name):  # noqa: F811
    if "guides" in name:
        cli("demo", "--write", ".")
    if "case-study" in name:
        for file in ("deepswe/trials.csv", "case-study/before.csv", "case-study/after.csv"):
            shutil.copy(data_path(file), tmp_path)
    text = (released / f"{name}.md").read_text()
    if "case-study" in name:  # It needs the very plan that it had, for which the changelog has this step.
        text = text.replace("$ evalsvc plan ", "$ evalsvc plan --method correlation ")
    follow(text, capsys, check_output=False)
