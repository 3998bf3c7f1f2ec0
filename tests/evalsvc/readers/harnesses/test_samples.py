"""Real files from each harness, against values read from the files themselves."""

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.upload import read_paths
from evalsvc.refusal import Refusal
from tests.shared_data import data_path

HARBOR_JOB, PIER_JOB = "harbor/job-claude-code-glm-5-2", "pier/job-ox-alpha-opencode-canary"
HARBOR_TRIAL = f"{HARBOR_JOB}/pypi-server__CA8wgcZ"
PIER_TRIAL = f"{PIER_JOB}/meriyah-explicit-resource-declar__TPPW7o3/result.json"
PYPI = [("terminal-bench/pypi-server", 1, 0.18929, None, None, True)]
MERIYAH = [("datacurve/meriyah-explicit-resource-declarations", 46 / 49, None, None, 0, False)]
# task, score, cost, error, broken, reward_only
READ = {
    HARBOR_JOB: PYPI,
    f"{HARBOR_TRIAL}/result.json": PYPI,
    PIER_JOB: MERIYAH,
    PIER_TRIAL: MERIYAH,
    "harbor/trials/agent-crash-zero-cost-graded.json": [
        ("terminal-bench/sanitize-git-repo", None, None, "NonZeroAgentExitCodeError", None, False)
    ],
    "harbor/trials/agent-timeout-but-passed.json": [
        ("terminal-bench/qemu-alpine-ssh", 1, 0.09696552, "AgentTimeoutError", None, True)
    ],
    "harbor/trials/agent-timeout-null-cost.json": [
        ("terminal-bench/raman-fitting", 0, None, "AgentTimeoutError", None, True)
    ],
    "pier/trials/setup-error-no-verifier.json": [
        ("datacurve/anko-typed-variable-bindings", None, None, "ValueError", None, False)
    ],
    "pier/trials/success-null-cost.json": [("datacurve/ytt-jsonpath-query-api", 1, None, None, 0, False)],
    "pier/trials/success-reward-only-no-f2p.json": [("datacurve/abs-stepped-slices", 1, None, None, None, True)],
    "inspect/log_formats.eval": [("1", 0, None, None, None, False)],
    "inspect/log_formats.json": [("1", 0, None, None, None, False)],
    "swebench/report-p2p-regression.json": [("django__django-13568", 1, None, None, 1, False)],
    "swebench/report-patch-not-applied.json": [("django__django-16877", 0, None, None, None, False)],
    "swebench/report-resolved.json": [("astropy__astropy-7166", 1, None, None, 0, False)],
    "swebench/run-summary.json": [
        ("apache__druid-16875", 1, None, None, None, True),
        ("briannesbitt__carbon-2981", 1, None, None, None, True),
    ],
}
REFUSED = {
    "pier/job-level-only-113": "job_summary_only",
    **{f"{job}/result.json": "job_summary_only" for job in (HARBOR_JOB, PIER_JOB, "pier/job-level-only-113")},
    **{f"{job}/config.json": "unknown_format" for job in (HARBOR_JOB, PIER_JOB, "pier/job-level-only-113")},
    f"{HARBOR_TRIAL}/config.json": "no_results",
    f"{HARBOR_TRIAL}/verifier/reward.txt": "unknown_format",
    "inspect/no-samples.json": "no_results",
}


def read(*names):
    return read_paths([data_path(f"samples/{name}") for name in names], limits=Limits()).results


def test_no_sample_is_left_out():
    root = data_path("samples")
    assert {path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file()} <= {*READ, *REFUSED}


@pytest.mark.parametrize("name", READ)
def test_values(name):
    assert sorted((r.task, r.score, r.cost_usd, r.error, r.broken, r.reward_only) for r in read(name)) == READ[name]


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(name):
    with pytest.raises(Refusal) as caught:
        read(name)
    assert caught.value.code == REFUSED[name]


def test_a_trial_keeps_its_identity_agent_and_counts():
    [result] = read(PIER_TRIAL)
    assert (result.id, result.checksum[:8]) == ("96cb0379-0cc2-47b8-9221-316f52864701", "6d20ef2b")
    assert (result.passed, result.total, result.agent, result.model) == (46, 49, "opencode", "ox-alpha-free")
    assert (result.repetition, result.trial) == (None, None)


def test_one_log_in_both_forms_is_one_attempt():
    [result] = read("inspect/log_formats.eval", "inspect/log_formats.json")
    assert (result.repetition, result.model) == (1, "ollama/llama3.1")


@pytest.mark.parametrize(("name", "dollars"), [("before", 4.18), ("after", 1.75)])
def test_the_case_study(name, dollars):
    results = read_paths([data_path(f"case-study/{name}.csv")], limits=Limits()).results
    assert (len(results), round(sum(result.cost_usd for result in results), 2)) == (8, dollars)
