"""The workflow that `init --github` writes."""

import json
from importlib import metadata
from pathlib import Path
from string import Template
from urllib.parse import urlsplit

from evalsvc.refusal import Misuse
from evalsvc.trying.adapters import Adapter
from evalsvc.trying.code.git import Git
from evalsvc.trying.code.work_tree import WorkTree
from evalsvc.trying.command import Place
from evalsvc.trying.config import Config
from evalsvc.trying.starting.finding import python_environment

TOKEN_PREFIX = "evs_"
UNKNOWN_ACTION = "OWNER/evalsvc@main"
WORKFLOW = Template("""\
name: $name
on: pull_request
permissions:
  contents: read
  pull-requests: write
concurrency:
  group: $name-$${{ github.event.pull_request.number }}
  cancel-in-progress: true
jobs:
  try:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
$installing      - uses: $action
        with:
          url: $${{ vars.EVALSVC_URL }}
          token: $${{ secrets.EVALSVC_TOKEN }}
          working-directory: $folder
        # env:
        #   OPENAI_API_KEY: $${{ secrets.OPENAI_API_KEY }}
""")
RUNTIMES = {
    "python3": ("actions/setup-python@v6", 'python-version: "3.12"'),
    "npm": ("actions/setup-node@v6", "node-version: 24"),
    "uv": ("astral-sh/setup-uv@v7", "enable-cache: true"),
}


def workflow_file(tree: WorkTree) -> Path:
    """Each folder of a repository can have one."""
    path = tree.root / ".github/workflows" / f"{'-'.join(('evalsvc', *tree.subfolder.parts))}.yml"
    if path.exists():
        raise Misuse(f"{path} exists already, and may hold your edits. Delete it to have it written again.")
    return path


def workflow_for(tree: WorkTree, config: Config, action: str) -> str:
    """It names neither the service's address nor a token."""
    folder, steps = json.dumps(tree.subfolder.as_posix()), []
    if line := _installing(tree, config):
        used = (each for program, each in RUNTIMES.items() if program in line.split())
        steps = [f"- uses: {setup}\n  with:\n    {version}" for setup, version in used]
        if {"python3", "uv", "poetry"} & set(line.split()):
            line = line.replace("POETRY_", "pipx install poetry && POETRY_")
            line += ' && echo "$PWD/.venv/bin" >> "$GITHUB_PATH"'
        steps.append(f"- run: {json.dumps(line)}\n  working-directory: {folder}")
    installing = "".join(f"      {each}\n" for step in steps for each in step.splitlines())
    name = json.dumps("-".join(("evalsvc", *tree.subfolder.parts)))[1:-1]
    return WORKFLOW.substitute(name=name, installing=installing, action=action, folder=folder)


def _installing(tree: WorkTree, config: Config) -> str:
    """What gives the job's own checkout the agent and its harness."""
    adapter, setup = config.runnable(None), config.values.get("setup")
    if not isinstance(adapter, Adapter):
        return setup or ""
    here = adapter.reachable_from(Place.here(TOKEN_PREFIX, tree.folder), tree.root)
    steps = [setup or python_environment(tree, adapter, here)]
    if adapter.install.startswith("npm ") and not (config.folder / "node_modules/.bin" / adapter.name).exists():
        steps.append(adapter.install)
    return " && ".join(filter(None, steps))


def own_action() -> str:
    """The repository on GitHub from which this program was installed, at that commit."""
    distributions = metadata.packages_distributions().get("evalsvc", ["evalsvc"])
    origin = json.loads(metadata.distribution(distributions[0]).read_text("direct_url.json") or "{}")
    url, commit = origin.get("url", ""), origin.get("vcs_info", {}).get("commit_id")
    if (
        not commit
        and (checkout := Path(__file__).parents[3] / "action.yml").exists()
        and (checkout.parent / ".git").exists()
    ):
        git = Git(checkout.parent)
        url, commit = git.ask("config", "remote.origin.url") or "", git.commit("HEAD")
    parts = urlsplit(url.replace("git@github.com:", "ssh://github.com/"))
    if parts.hostname != "github.com" or not commit:
        return UNKNOWN_ACTION
    return f"{parts.path.strip('/').removesuffix('.git')}@{commit}"
