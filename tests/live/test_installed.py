"""Installed outside the checkout, `evalsvc serve` takes the real trials to a verdict."""

import shutil
import subprocess
import sys

import pytest

from tests.live.service import Service, answer
from tests.live.work import imported, post, ranked
from tests.shared_data import ROOT, data_path

pytestmark = pytest.mark.live


def succeeds(*command, cwd):
    ended = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr


def wheel(folder):
    succeeds(sys.executable, "-m", "build", "--outdir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_case_study(source, tmp_path):
    trials, scripts = data_path("deepswe/trials.csv").read_bytes(), tmp_path / "venv" / "bin"
    uv = shutil.which("uv")  # several times as quick as pip
    succeeds(sys.executable, "-m", "venv", *["--without-pip"] * bool(uv), scripts.parent, cwd=tmp_path)
    pip = [uv, "pip", "install", "--python", scripts / "python"] if uv else [scripts / "pip", "install"]
    succeeds(*pip, source(tmp_path), cwd=tmp_path)

    with Service(tmp_path / "home", [scripts / "evalsvc"], PYTHONPATH="") as service, service.bootstrap() as client:
        snapshot = imported(client, trials)
        assert (snapshot["trial_count"], snapshot["task_count"]) == (22_417, 113)
        ranking = ranked(client, snapshot, draws=200_000)
        bought = {"ranking": ranking["id"], "configuration": "gpt-5-6-luna::low", "budget_usd": 0.65}
        setting = {"plan": post(client, "plans/", name="gate", method="correlation", **bought)["id"], "harness": "ci"}
        before, after = (
            answer(client.post("runs/", data=setting, files={"file": data_path(f"case-study/{name}.csv").read_bytes()}))
            for name in ("before", "after")
        )
        post(client, "baselines/", runs=[before["id"]])
        comparison = post(client, "comparisons/", candidate=[after["id"]])
        assert comparison["decision"] == "inconclusive"
        assert comparison["cost"]["change"] == pytest.approx(-0.581, abs=5e-4)
        assert comparison["score"]["tests"]["exact"]["p_value"] == pytest.approx(0.359, abs=5e-4)
        for page in ("/admin/login/", "/static/admin/css/base.css", "/api/v1/docs/"):
            assert client.get(service.url + page, follow_redirects=True).status_code == 200
