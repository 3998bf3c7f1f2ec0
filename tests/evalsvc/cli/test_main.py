"""What the command line loads, and the words that it must share with the service."""

import json
import subprocess
import sys
from typing import get_args

import click
import pytest
from click.testing import CliRunner

from evalsvc.cli import gate, options
from evalsvc.cli.main import PLACES, SECTIONS, main
from evalsvc.web.api.plan_shapes import ExportQuery, PreviewedPlan
from evalsvc.web.api.searches import NewSearch
from planner.api.analyses import NewBacktest, NewRanking
from planner.api.snapshots import NewSnapshot
from planner.formats.exports import FORMATS
from planner.method.compare.findings import Decision, ScoreFinding
from runs.api.runs import NewRun, Voiding
from runs.api.schedules import NewSchedule
from runs.api.verdicts import NewBaseline, NewComparison
from runs.comparing.guards import ACCEPTABLE

CLIENT_COMMANDS = PLACES.keys() - SECTIONS["Run the service"].keys()
LOADING = """
import json, sys
from evalsvc.cli.main import main
def loaded():
    return sorted({name.partition(".")[0] for name in sys.modules})
main(["--help"], standalone_mode=False)
for_help = loaded()
for name in sys.argv[1:]:
    main.get_command(None, name)
print(json.dumps([for_help, loaded()]))
"""


def test_help_and_the_client_commands_load_nothing_heavy():
    done = subprocess.run([sys.executable, "-c", LOADING, *CLIENT_COMMANDS], capture_output=True, check=True)
    for_help, for_commands = map(set, json.loads(done.stdout.splitlines()[-1]))
    assert not for_help & {"httpx", "rich", "django", "numpy", "scipy", "runs"}
    assert "httpx" in for_commands
    assert not for_commands & {"django", "numpy", "scipy", "celery", "planner"}


@pytest.mark.parametrize("name", sorted(PLACES.keys() - {"manage"}))
def test_each_command_has_help(name):
    done = CliRunner().invoke(main, [name, "--help"])
    assert done.exit_code == 0
    assert ("--json" in done.stdout) == (name in CLIENT_COMMANDS)


REQUESTS = {
    "import": NewSnapshot,
    "rank": NewRanking,
    "search": NewSearch,
    "backtest": NewBacktest,
    "plan": PreviewedPlan,
    "export": ExportQuery,
    "submit": NewRun,
    "void": Voiding,
    "baseline": NewBaseline,
    "compare": NewComparison,
    "schedule": NewSchedule,
}


@pytest.mark.parametrize("name", REQUESTS)
def test_each_field_of_a_request_is_a_flag(name):
    flags = {flag for option in main.get_command(click.Context(main), name).params for flag in option.opts}
    fields = REQUESTS[name]().fields.keys() - ({"file", "results"} if name == "submit" else set())
    assert {f"--{field.replace('_', '-')}" for field in fields} <= flags


def test_the_words_that_are_checked_here_are_the_service_s():
    assert set(gate.WORDS) == {*get_args(Decision), *get_args(ScoreFinding), "suspected_loss"}
    assert (gate.ACCEPTABLE, options.EXPORTS) == (ACCEPTABLE, FORMATS)
