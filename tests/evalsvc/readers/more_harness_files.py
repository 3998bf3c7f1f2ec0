"""Files in the shapes of Terminal-Bench, tau-bench, tau2, promptfoo, lm-evaluation-harness, JUnit and others."""

from tests.evalsvc.readers import harness_files as harness
from tests.evalsvc.readers.harness_files import SECRET

STAMP = "2026-03-01T10-20-30.123456"


def terminal_trial(number=1, task="alpha", resolved=True, failure="unset", tokens=900):
    return {
        "id": f"trial-{number}",
        "trial_name": f"{task}.{number}",
        "task_id": task,
        "instruction": SECRET,
        "is_resolved": resolved,
        "failure_mode": failure,
        "total_input_tokens": tokens,
        "total_output_tokens": tokens and 40,
        "agent_started_at": "2026-03-01T10:00:00+00:00",
        "agent_ended_at": "2026-03-01T10:01:30+00:00",
        "trial_ended_at": "2026-03-01T11:02:00+01:00",
    }


def terminal_results(trials):
    resolved = [trial["task_id"] for trial in trials if trial["is_resolved"]]
    unresolved = [trial["task_id"] for trial in trials if not trial["is_resolved"]]
    lists = {"resolved_ids": resolved, "unresolved_ids": unresolved, "pass_at_k": {}}
    counts = {"n_resolved": len(resolved), "n_unresolved": len(unresolved), "accuracy": len(resolved) / len(trials)}
    return {"id": "run", "results": trials, **lists, **counts}


def terminal_run(trials, folder="run", agent="coder", **metadata):
    files = {f"{folder}/{t['task_id']}/{t['trial_name']}/results.json": terminal_results([t]) for t in trials}
    about = {"run_id": folder, "agent_name": agent, "model_name": "large", "n_concurrent_trials": 4, **metadata}
    return {**files, f"{folder}/results.json": terminal_results(trials), f"{folder}/run_metadata.json": about}


def tau_trial(task=0, trial=0, reward=1.0, **info):
    turns = [{"role": role, "content": SECRET} for role in ("system", "user", "assistant", "user", "assistant")]
    return {"task_id": task, "reward": reward, "info": {"user_cost": 0.5, **info}, "traj": turns, "trial": trial}


def tau2_simulation(number=1, task="alpha", reward=1.0, ending="user_stop"):
    usage = {"prompt_tokens": 100, "completion_tokens": 7}
    return {
        "id": f"simulation-{number}",
        "task_id": task,
        "trial": number,
        "end_time": "2026-03-01T10:20:30.5",
        "duration": 12.5,
        "termination_reason": ending,
        "agent_cost": 0.25,
        "user_cost": 0.5,
        "reward_info": None if reward is None else {"reward": reward},
        "messages": [{"role": role, "content": SECRET, "usage": usage} for role in ("assistant", "user", "assistant")],
    }


def tau2_run(simulations, tasks=(), model="large", domain="airline"):
    info = {"agent_info": {"implementation": "llm_agent", "llm": model}, "environment_info": {"domain_name": domain}}
    return {"timestamp": "", "info": info, "tasks": [{"id": task} for task in tasks], "simulations": simulations}


def promptfoo_row(index=0, word="alpha", success=True, prompt=0, description=None, cached=False, output="", **more):
    usage = {"prompt": 6, "completion": 3, "total": 9, "completionDetails": {"cacheReadInputTokens": 2}}
    return {
        "id": f"row-{index}-{prompt}",
        "testIdx": index,
        "promptIdx": prompt,
        "provider": {"id": "maker:large", "label": ""},
        "testCase": {"description": description, "vars": {"word": word, "key": SECRET}, "assert": []},
        "response": {"output": output, "cached": cached, "tokenUsage": usage},
        "gradingResult": {"pass": success, "tokensUsed": {"prompt": 500, "completion": 50}},
        "success": success,
        "score": 1 if success else 0.5,
        "namedScores": {"tone": 0.25},
        "failureReason": int(not success),
        "error": None if success else f"Expected {SECRET}",
        "cost": 0.01,
        "latencyMs": 1500,
        **more,
    }


def promptfoo_output(rows):
    reasons = [row["failureReason"] for row in rows]
    stats = {"successes": reasons.count(0), "failures": reasons.count(1), "errors": reasons.count(2)}
    results = {"version": 3, "timestamp": "2026-03-01T10:20:30.500Z", "results": rows, "stats": stats}
    return {"evalId": "eval-1", "results": results, "config": {"env": {"KEY": SECRET}}}


def lm_eval_sample(document=0, filter="none", **metrics):
    metrics = metrics or {"acc": 1.0}
    answer = {"doc": {"question": SECRET}, "target": 1, "resps": [[SECRET]], "filtered_resps": [SECRET]}
    return {"doc_id": document, **answer, "filter": filter, "metrics": list(metrics), "doc_hash": "sum", **metrics}


def lm_eval_results(score, count):
    scores = {"results": {"quiz": {"acc,none": score}}, "n-samples": {"quiz": {"effective": count}}}
    return {**scores, "configs": {"quiz": {}}, "n-shot": {"quiz": 0}, "model_name": "maker/large"}


def junit_case(name="alpha", inside=""):
    return f'<testcase classname="pkg" name="{name}" time="1.5">{inside}<system-out>{SECRET}</system-out></testcase>'


def junit_report(*cases, **attributes):
    written = "".join(f' {key}="{value}"' for key, value in {"name": "suite", **attributes}.items())
    return f'<?xml version="1.0"?>\n<testsuites><testsuite{written}>\n{"".join(cases)}\n</testsuite></testsuites>\n'


def evalplus_results(**statuses):
    """Each task has its samples' pairs of a base and a plus status."""
    samples = {
        task: [{"task_id": task, "solution": SECRET, "base_status": base, "plus_status": plus} for base, plus in pairs]
        for task, pairs in statuses.items()
    }
    return {"date": "2026-03-01 10:20", "hash": "abc", "eval": samples}


def aider_exercise(name="alpha", outcomes=(False, True), language="python", **more):
    home = f"run/{language}/exercises/practice/{name}"
    used = {"cost": 0.1, "duration": 30.0, "prompt_tokens": 900, "completion_tokens": 40, "thinking_tokens": 32000}
    fields = {"testdir": home, "testcase": name, "model": "large", "tests_outcomes": list(outcomes), **used, **more}
    return {f"{home}/.aider.results.json": fields}


def bfcl_category(passes, name="simple", **more):
    used = {"input_token_count": [[200, 100]], "output_token_count": [[9, 3]], "latency": [[0.5, 0.25]]}
    answers = [{"id": f"{name}_{at}", "result": SECRET, **used, **more} for at in range(len(passes))]
    summary = {"accuracy": sum(passes) / len(passes), "correct_count": sum(passes), "total_count": len(passes)}
    failures = [{"id": f"{name}_{at}", "valid": False} for at, has_passed in enumerate(passes) if not has_passed]
    return {
        f"result/large/non_live/BFCL_v4_{name}_result.json": answers,
        f"score/large/non_live/BFCL_v4_{name}_score.json": [summary, *failures],
    }


def trajectory(instance="alpha", cost=0.25):
    info = {"submission": SECRET, "model_stats": {"instance_cost": cost, "api_calls": 9}}
    return {"info": info, "messages": [], "trajectory_format": "mini-swe-agent-1.1", "instance_id": instance}


def examples():
    """By format, folders of files that hold sound results."""
    samples = [harness.inspect_sample(), harness.inspect_sample("beta", value="I")]
    trials = [terminal_trial(), terminal_trial(2, resolved=False, failure="agent_timeout"), terminal_trial(3, "beta")]
    rows = [promptfoo_row(), promptfoo_row(1, cached=True), promptfoo_row(2, "beta", False, description="Be brief")]
    cases = [junit_case(), junit_case("beta", f'<failure message="{SECRET}"/>'), junit_case("gamma", "<skipped/>")]
    return {
        "al": harness.al_attempt(),
        "harbor": harness.harbor_job([harness.harbor_trial(rewards={"reward": 1})]),
        "inspect": {"log.json": harness.inspect_log(samples)},
        "terminal-bench": terminal_run(trials, task_ids=["alpha", "gamma"]),
        "swebench": {"report.json": harness.swebench_report(), "run.json": harness.swebench_summary(["alpha"], ["b"])},
        "tau2": {"run.json": tau2_run([tau2_simulation(), tau2_simulation(2, reward=0, ending="max_steps")], ["beta"])},
        "tau-bench": {"run.json": [tau_trial(), tau_trial(1, reward=0.0, error=SECRET)]},
        "promptfoo": {"output.json": promptfoo_output(rows)},
        "lm-eval": {
            f"samples_quiz_{STAMP}.json": [lm_eval_sample(), lm_eval_sample(1, acc=0.0)],
            f"results_{STAMP}.json": lm_eval_results(0.5, 2),
        },
        "evalplus": {"eval_results.json": evalplus_results(alpha=[("pass", "pass")], beta=[("pass", "timeout")])},
        "aider": aider_exercise() | aider_exercise("beta", [False, False]),
        "bfcl": bfcl_category([True, False]),
        "junit": {"junit.xml": junit_report(*cases, tests=3, failures=1, timestamp="2026-03-01T10:20:30", time=4.5)},
    }
