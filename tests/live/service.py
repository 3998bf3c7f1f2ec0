"""A real `evalsvc serve` on a free loopback port, with its own home."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

EVALSVC = [sys.executable, "-m", "evalsvc"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(check, seconds=60, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (found := check()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return found


class Service:
    """Use as a context manager. `variables` are set in the environment, such as DATABASE_URL."""

    def __init__(self, home, command=EVALSVC, **variables):
        self.home, self.command, self.port = Path(home), command, free_port()
        self.home.mkdir(parents=True, exist_ok=True)
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = self.home / "serve.log"
        inherited = {k: v for k, v in os.environ.items() if k not in ("DJANGO_SETTINGS_MODULE", "DATABASE_URL")}
        self.environment = {**inherited, "EVALSVC_HOME": str(self.home), "EVALSVC_URL": self.url, **variables}
        self.environment.setdefault("XDG_STATE_HOME", str(self.home / "state"))
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.stop()

    def launch(self, *arguments):
        with self.log.open("ab") as log:
            command = [*self.command, *arguments]
            self.process = subprocess.Popen(command, env=self.environment, cwd=self.home, stdout=log, stderr=log)

    def start(self):
        self.launch("serve", "--port", str(self.port))
        wait_for(self._is_ready, what=f"readiness; see {self.log}")
        return self

    def _is_ready(self):
        assert self.process.poll() is None, self.log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/readyz").status_code == 200

    def processes(self):
        supervisor = psutil.Process(self.process.pid)
        return [supervisor, *supervisor.children(recursive=True)]

    def stop(self):
        if self.process and self.process.poll() is None:
            self.process.terminate()
            try:
                self.process.wait(30)
            finally:
                self.kill()

    def kill(self):
        """`kill -9` of everything."""
        if self.process and self.process.poll() is None:
            for process in self.processes():
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(signal.SIGKILL)
            self.process.wait()

    def run(self, *arguments, **options):
        """One `evalsvc` command in this service's environment."""
        arguments = [*self.command, *map(str, arguments)]
        return subprocess.run(arguments, env=self.environment, capture_output=True, text=True, check=False, **options)

    def bootstrap(self, team="acme", user="owner", role="owner"):
        """A client for a new token, which later commands use too."""
        done = self.run("bootstrap", "--team", team, "--user", user, "--role", role, cwd=self.home)
        assert done.returncode == 0, done.stderr
        token = self.environment["EVALSVC_TOKEN"] = done.stdout.strip()
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=f"{self.url}/api/v1/", headers=headers, timeout=60)


def answer(response, *statuses):
    assert response.status_code in (statuses or (200, 201, 202)), response.text
    return response.json()


def finished(client, route, job, seconds=120):
    """Polls the job until it has ended."""

    def ended():
        found = answer(client.get(f"{route}{job['id']}/"))
        return found["status"] not in ("queued", "running") and found

    return wait_for(ended, seconds, f"{route}{job['id']}")
