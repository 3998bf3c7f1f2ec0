"""The README, the tutorial and the guides, run as they are written."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from evalsvc.cli.main import main
from tests.shared_data import ROOT, data_path

GUIDES = sorted(ROOT.glob("docs/guides/*.md"))


def run(line):
    """Its exit code, and what it printed."""
    program, *arguments = shlex.split(line)
    if program == "evalsvc":
        done = CliRunner().invoke(main, arguments)
        assert done.exception is None or isinstance(done.exception, SystemExit), done.exception
        return done.exit_code, done.output
    if program == "cd":
        return os.chdir(*arguments) or 0, ""
    done = subprocess.run(line, shell=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return done.returncode, done.stdout


def assert_shows(printed, shown):
    """Lines may wrap anywhere, and … stands for anything."""
    parts = [re.escape(" ".join(part.split())) for part in shown.split("…")]
    assert re.search(".*".join(parts), " ".join(printed.split())), f"The page shows\n{shown}\nbut it printed\n{printed}"


def follow(text, capsys, *, check_output=True):
    """A command succeeds, unless `echo $?` follows it. What a Python block prints stands in its comments."""
    blocks, names = re.findall(r"```(console|python)\n(.*?)```", text, re.DOTALL), {}
    assert blocks
    for language, block in blocks:
        if language == "python":
            exec(block, names)
            if check_output:
                assert_shows(capsys.readouterr().out, "…".join(re.findall("# Prints: (.*)", block)))
            continue
        steps = [step.partition("\n") for step in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]]
        for (line, _, shown), (after, _, code) in zip(steps, [*steps[1:], ("", "", "")], strict=True):
            if line != "echo $?":
                exit_code, printed = run(line)
                assert exit_code == (int(code) if after == "echo $?" else 0), f"{line}\n{printed}"
                if check_output:
                    assert_shows(printed, shown)


@pytest.mark.parametrize("name", ["README.md", "docs/tutorial.md"])
def test_the_first_path(cli, capsys, name):
    follow((ROOT / name).read_text(), capsys)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_from_the_tutorials_files_and_an_empty_team(cli, capsys, page):
    cli("demo", "--write", ".")
    follow(page.read_text(), capsys)


def test_the_case_study(cli, capsys, tmp_path):
    for file in ("deepswe/trials.csv", "case-study/before.csv", "case-study/after.csv"):
        shutil.copy(data_path(file), tmp_path)
    follow((ROOT / "docs" / "case-study.md").read_text(), capsys)
