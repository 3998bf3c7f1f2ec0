"""A saved token goes to its own address only."""

import httpx
import pytest

from evalsvc.client.logins import logins_file
from tests.evalsvc.cli.conftest import HOST
from tests.evalsvc.trying.conftest import plan, repo, tried  # noqa: F401
from tests.evalsvc.trying.repository import COMMAND


@pytest.fixture
def logged_in(cli, api, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "repo/.config"))
    monkeypatch.delenv("EVALSVC_URL")
    monkeypatch.delenv("EVALSVC_TOKEN")
    return lambda: cli("login", f"http://{HOST}/admin/core/token/", input=f" {api.token}\r\n")


def test_a_wrong_token_is_not_saved(cli, logged_in):
    assert "evalsvc login" in cli("list", "plans", exits=2).stderr
    cli("login", f"http://{HOST}", input="evs_wrong\n", exits=3)
    cli("login", f"http://{HOST}", input="", exits=2)
    assert not logins_file().exists()


def test_a_saved_token_goes_nowhere_else_and_no_other_token_goes_to_its_address(cli, api, logged_in):
    assert api.token not in logged_in().output
    cli("list", "plans")
    assert logins_file().stat().st_mode & 0o777 == 0o600

    cli.requests.clear()
    cli.network = lambda request: httpx.Response(200, json={"results": [], "next": None})
    for address in ("http://other", f"https://{HOST}", f"http://{HOST}:81", f"http://{HOST}/other"):
        assert "no login to" in cli("list", "plans", exits=2, env={"EVALSVC_URL": address}).stderr
    cli("list", "plans", env={"EVALSVC_TOKEN": "evs_of_another"})
    assert [each.url.host for each in cli.requests] == ["127.0.0.1"]


def test_git_and_the_command_never_see_it(cli, api, repo, plan, tried, logged_in):  # noqa: F811
    logged_in()
    tried(command=f'env > "$LOG.env"; {COMMAND}')
    assert api.token not in repo.log.with_suffix(".env").read_text()
    assert logins_file().is_relative_to(repo.path)
    assert repo.git("status", "--porcelain") == ""
