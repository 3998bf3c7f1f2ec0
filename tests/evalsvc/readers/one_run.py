"""The same attempts, as each format would write them."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.evalsvc.readers import harness_files as files
from tests.evalsvc.readers import more_harness_files as more

START = datetime(2026, 3, 1, 10, tzinfo=UTC)


@dataclass(frozen=True)
class Attempt:
    task: str
    score: int
    tokens: tuple[int, int] | None = (900, 40)  # in and out
    seconds: float = 120
    number: int = field(default_factory=count().__next__)  # Each attempt has its own id.

    def counts(self, input, output):
        return {} if self.tokens is None else dict(zip((input, output), self.tokens, strict=True))

    def span(self, start, end):
        return {start: START.isoformat(), end: (START + timedelta(seconds=self.seconds)).isoformat()}


def table(attempts):
    rows = (f"{a.task},{a.score},{a.seconds},{','.join(map(str, a.tokens or ('', '')))}\n" for a in attempts)
    return "task,score,duration_s,input_tokens,output_tokens\n" + "".join(rows)


def nested_rows(attempts):
    return [
        {"task": a.task, "score": a.score, "latency_ms": 1000 * a.seconds}
        | {"usage": a.counts("promptTokenCount", "candidatesTokenCount")}
        for a in attempts
    ]


def harbor(attempts):
    return [
        files.harbor_trial(
            a.number,
            rewards={"reward": a.score},
            task_name=a.task,
            agent_result=a.counts("n_input_tokens", "n_output_tokens"),
            agent_execution=a.span("started_at", "finished_at"),
        )
        for a in attempts
    ]


def inspect(attempts):
    samples = [files.inspect_sample(a.task, value=a.score, uuid=str(a.number), total_time=a.seconds) for a in attempts]
    for sample, a in zip(samples, attempts, strict=True):
        sample["model_usage"] = a.tokens and {"maker/large": a.counts("input_tokens", "output_tokens")}
    return files.inspect_log(samples)


def terminal_bench(attempts):
    trials = [
        more.terminal_trial(a.number, a.task, bool(a.score), tokens=None)
        | a.counts("total_input_tokens", "total_output_tokens")
        | a.span("agent_started_at", "agent_ended_at")
        for a in attempts
    ]
    return more.terminal_results(trials)


def tau2(attempts):
    simulations = []
    for a in attempts:
        turns = [{"role": "assistant", "usage": a.counts("prompt_tokens", "completion_tokens")}]
        own = {"trial": 0, "duration": a.seconds, "agent_cost": None, "messages": turns if a.seconds else []}
        simulations.append(more.tau2_simulation(a.number, a.task, a.score) | own)
    return more.tau2_run(simulations)


def promptfoo(attempts):
    rows = [
        more.promptfoo_row(at, a.task, bool(a.score), description=a.task, cost=0, latencyMs=1000 * a.seconds)
        | {"id": str(a.number), "response": {"output": "", "tokenUsage": a.counts("prompt", "completion")}}
        for at, a in enumerate(attempts)
    ]
    return more.promptfoo_output(rows)


def tau_bench(attempts):
    return [more.tau_trial(a.task, a.number, reward=float(a.score)) for a in attempts]


def lm_eval(attempts):
    return [more.lm_eval_sample(a.task, acc=float(a.score)) | {"doc_hash": None} for a in attempts]


def junit(attempts):
    return more.junit_report(
        *(f'<testcase name="{a.task}">{"" if a.score else "<failure/>"}</testcase>' for a in attempts)
    )


def swebench(attempts):
    return files.swebench_summary(*([a.task for a in attempts if a.score == score] for score in (1, 0)))


def evalplus(attempts):
    return more.evalplus_results(**{a.task: [("pass", "pass" if a.score else "fail")] for a in attempts})


def aider(attempts):
    used = (a.counts("prompt_tokens", "completion_tokens") | {"duration": a.seconds} for a in attempts)
    return [
        {"testcase": a.task, "tests_outcomes": [bool(a.score)]} | each for a, each in zip(attempts, used, strict=True)
    ]


WITH_TOKENS = [table, nested_rows, harbor, inspect, terminal_bench, tau2, promptfoo, aider]
EVERY_FORMAT = [*WITH_TOKENS, tau_bench, lm_eval, junit, swebench, evalplus]
