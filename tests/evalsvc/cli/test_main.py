"""What the command line loads, and the words that it must share with the service."""

import json
import subprocess
import sys

import click
import pytest
from click.testing import CliRunner

from evalsvc.api.backtests import BacktestCreateSerializer
from evalsvc.api.baselines import BaselineCreateSerializer
from evalsvc.api.comparisons import ComparisonCreateSerializer
from evalsvc.api.experiments import ExperimentCreateSerializer
from evalsvc.api.plan_requests import PlanPreviewSerializer
from evalsvc.api.plan_serializers import ExportQuerySerializer
from evalsvc.api.rankings import RankingCreateSerializer
from evalsvc.api.runs import RunCreateSerializer, RunVoidSerializer
from evalsvc.api.schedules import ScheduleCreateSerializer
from evalsvc.api.searches import SearchCreateSerializer
from evalsvc.api.snapshots import SnapshotCreateSerializer
from evalsvc.cli import options
from evalsvc.cli.main import PLACES, SECTIONS, main
from planner.formats.exports import FORMATS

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
    "import": SnapshotCreateSerializer,
    "rank": RankingCreateSerializer,
    "search": SearchCreateSerializer,
    "backtest": BacktestCreateSerializer,
    "plan": PlanPreviewSerializer,
    "export": ExportQuerySerializer,
    "submit": RunCreateSerializer,
    "void": RunVoidSerializer,
    "baseline": BaselineCreateSerializer,
    "compare": ComparisonCreateSerializer,
    "experiment": ExperimentCreateSerializer,
    "schedule": ScheduleCreateSerializer,
}
# These come from the files that are read, or from `init` and `try`.
NOT_FOR_PEOPLE = {
    "plan": {"checksums"},
    "submit": {"file", "results", "notes", "command"},
    "baseline": {"commits", "comparison", "recheck", "if_current"},
    "compare": {"await_control"},
}


@pytest.mark.parametrize("name", REQUESTS)
def test_each_field_of_a_request_is_a_flag(name):
    flags = {flag for option in main.get_command(click.Context(main), name).params for flag in option.opts}
    fields = REQUESTS[name]().fields.keys() - NOT_FOR_PEOPLE.get(name, set())
    assert {f"--{field.replace('_', '-')}" for field in fields} <= flags


def test_the_words_that_are_checked_here_are_the_service_s():
    assert options.EXPORTS == FORMATS
