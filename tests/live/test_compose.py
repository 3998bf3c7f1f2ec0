"""The Compose file, as far as it can be tested without a Docker engine."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack

import pytest
import yaml

from tests.live.servers import Postgres, Redis, program
from tests.live.service import Service, wait_for
from tests.live.work import to_verdict
from tests.shared_data import ROOT

pytestmark = pytest.mark.live

FILE = ROOT / "docker-compose.yml"
SECRETS = {"POSTGRES_PASSWORD": "any/thing@all#", "EVALSVC_SECRET_KEY": "0123456789" * 5}


def compose_config(**variables):
    command = [program("docker-compose"), "--env-file", os.devnull]
    environment = {"PATH": os.environ["PATH"], **variables}
    return subprocess.run(
        [*command, "--file", FILE, "config", "--format", "json"], env=environment, capture_output=True, text=True
    )


def test_compose_accepts_the_file():
    checked = compose_config(**SECRETS, EVALSVC_MAX_ARM_RUNS="7")
    assert (checked.returncode, checked.stderr) == (0, "")
    services = json.loads(checked.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["web"]
    assert services["worker"]["environment"]["EVALSVC_MAX_ARM_RUNS"] == "7"


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    checked = compose_config(**SECRETS | {missing: ""})
    assert checked.returncode != 0
    assert f"Set {missing}" in checked.stderr


def test_each_service_runs_its_own_command(tmp_path):
    services = yaml.safe_load(FILE.read_text())["services"]
    assert json.loads(re.search(r"^ENTRYPOINT (.*)", (ROOT / "Dockerfile").read_text(), re.M)[1]) == ["evalsvc"]
    with ExitStack() as held:
        postgres, redis = held.enter_context(Postgres()), held.enter_context(Redis())
        database = postgres.new_database().rpartition("/")[2]
        here = {
            r"\$\{POSTGRES_PASSWORD.*": postgres.password,
            r"\$\{EVALSVC_SECRET_KEY.*": SECRETS["EVALSVC_SECRET_KEY"],
            "postgres:5432/evalsvc": f"127.0.0.1:{postgres.port}/{database}",
            "redis://redis:6379/0": redis.url,
            r"0\.0\.0\.0": "127.0.0.1",
        }

        def local(text):
            for pattern, replacement in here.items():
                text = re.sub(pattern, replacement, text)
            return text

        def container(name, copy=""):
            """Each has a home of its own, as containers share no disk."""
            variables = {key: local(value or "") for key, value in services[name]["environment"].items()}
            return Service(tmp_path / f"{name}{copy}", **variables)

        migrated = container("migrate").run(*services["migrate"]["command"])
        assert migrated.returncode == 0, migrated.stderr
        web = container("web")
        here[r"\b8000\b"] = str(web.port)
        others = [("worker", "1"), ("worker", "2"), ("chores", ""), ("beat", "")]
        parts = [("web", web), *((name, container(name, copy)) for name, copy in others)]
        for name, part in parts:
            held.callback(part.stop)
            part.launch(*map(local, services[name]["command"]))

        _, _, *probe = map(local, services["web"]["healthcheck"]["test"])
        wait_for(lambda: subprocess.run([sys.executable, *probe], capture_output=True).returncode == 0, what="health")
        with web.bootstrap() as client:
            assert to_verdict(client)[1]["score"]["finding"] == "better"
        for _, part in parts:
            assert "will start again" not in part.log.read_text()
            part.process.terminate()
        assert [part.process.wait(30) for _, part in parts] == [0] * len(parts)
