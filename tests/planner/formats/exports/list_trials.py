"""Prints the trials that Harbor or Pier makes of each job file, and runs none. For their own Python: TOOL FILE…"""

import asyncio
import json
import sys
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import yaml


def forbid_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        raise OSError(f"Listing trials must not need the network: {event}")


async def harbor_trials(config):
    (await import_module("harbor.cli.config_validation").validate_job_config(config)).raise_for_errors()
    # Harbor's `Job` expands its trials with these two calls, but also wants a model's API key.
    plan = import_module("harbor.job_plan").JobPlan
    return plan.build_trial_configs(config, await plan.resolve_task_configs(config), job_id=uuid4())


async def pier_trials(config):
    return (await import_module("pier.job").Job.create(config))._trial_configs


def trials_of(tool, file):
    model = import_module(f"{tool}.models.job.config").JobConfig
    # As strict as `harbor run --dry-run`.
    config = model.model_validate_json(file.read_bytes(), extra="forbid")
    as_yaml = model.model_validate(yaml.safe_load(file.read_bytes()), extra="forbid")
    assert (as_yaml.datasets, as_yaml.agents) == (config.datasets, config.agents)
    config.jobs_dir = file.with_suffix(".jobs")
    trials = asyncio.run({"harbor": harbor_trials, "pier": pier_trials}[tool](config))
    return [[trial.task.path.name, trial.agent.name, trial.agent.model_name] for trial in trials]


if __name__ == "__main__":
    sys.addaudithook(forbid_network)
    tool, *files = sys.argv[1:]
    print(json.dumps({Path(file).stem: trials_of(tool, Path(file)) for file in files}))
