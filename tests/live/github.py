"""Stand-ins for GitHub: its API for comments, and a runner for the steps of a composite action."""

import json
import re
import signal
import subprocess
import sys
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import yaml

from tests.shared_data import ROOT

TOKEN, REPOSITORY, NUMBER = "ghs_of_the_job", "acme/bot", 7


class Comments(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        query = {name: int(value[0]) for name, value in parse_qs(address.query).items()}
        size, page = query.get("per_page", 30), query.get("page", 1)
        self.answer(address.path, f"issues/{NUMBER}/comments", lambda: self.server.comments[size * (page - 1) :][:size])

    def do_POST(self):
        comment = {"id": len(self.server.comments), "user": {"login": "github-actions[bot]"}, **self.body()}
        self.answer(self.path, f"issues/{NUMBER}/comments", lambda: self.server.comments.append(comment))

    def do_PATCH(self):
        id = int(self.path.rpartition("/")[2])
        self.answer(self.path, f"issues/comments/{id}", lambda: self.server.comments[id].update(self.body()))

    def body(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def answer(self, path, route, act):
        is_right = (path, self.headers["Authorization"]) == (f"/repos/{REPOSITORY}/{route}", f"Bearer {TOKEN}")
        content = json.dumps(act() if is_right else {"message": "Not Found"}).encode()
        self.send_response(200 if is_right else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_): ...


class GitHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Comments)
        self.comments, self.url = [], f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


def steps():
    """Those that run a script, by name. The one other step is GitHub's own, which installs Python."""
    return {step["name"]: step for step in yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][1:]}


def start(step, folder, variables, contexts):
    """As the runner does: the script's own text is never expanded, and `shell: bash` has these flags."""
    contexts = {"steps.python.outputs.python-path": sys.executable, "github.token": TOKEN, **contexts}

    def expanded(text):
        return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: str(contexts[found[1]]), text)

    assert "${{" not in step["run"]
    own = {name: expanded(value) for name, value in step.get("env", {}).items()}
    return subprocess.Popen(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=folder / expanded(step.get("working-directory", ".")),
        # A suite that runs in a shell's background ignores Ctrl-C, and its children would inherit that.
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        env={name: str(value) for name, value in (variables | own).items()},
    )
