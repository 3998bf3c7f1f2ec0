"""The README's worked example, run as it is written."""

import re
import shlex
import shutil

from tests.shared_data import ROOT, data_path


def squeezed(text):
    return " ".join(text.split())


def test_each_command_prints_what_the_readme_shows(cli, tmp_path):
    for file in ("deepswe/trials.csv", "case-study/before.csv", "case-study/after.csv"):
        shutil.copy(data_path(file), tmp_path)
    example = "".join(re.findall(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL))
    steps = [step.partition("\n") for step in re.split(r"^\$ evalsvc ", example, flags=re.MULTILINE)[1:]]

    for command, _, shown in steps:
        printed = cli(*shlex.split(command)).stdout
        assert squeezed(shown) in squeezed(printed)

    assert "Inconclusive: " in printed
