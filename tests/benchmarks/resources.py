"""Measures CPU time and memory."""

import json
import multiprocessing
import re
import time
from pathlib import Path

from tests.live.environments import output_of


def least_cpu_seconds(*acts, rounds):
    """The best time of each. They take turns, so that a busy spell on the machine slows them alike."""
    seconds = [[] for _ in acts]
    for _ in range(rounds):
        for act, times in zip(acts, seconds, strict=True):
            start = time.process_time()
            act()
            times.append(time.process_time() - start)
    return [min(times) for times in seconds]


def in_new_process(function, *arguments):
    """The answer, its CPU seconds, and the peak resident megabytes of a process that does nothing else."""
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(_measured, (function, arguments))


def _measured(function, arguments):
    start = time.process_time()
    answer = function(*arguments)
    # Not `ru_maxrss`, which a child inherits from its parent.
    kibibytes = int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    return answer, time.process_time() - start, kibibytes * 1024 / 1e6


def fastest_of_each(command, *folders, rounds=3):
    """The JSON that the command prints in each folder, from its turn with the fewest `seconds`."""
    turns = [[json.loads(output_of(*command, cwd=folder)) for folder in folders] for _ in range(rounds)]
    return [min(answers, key=lambda answer: answer["seconds"]) for answers in zip(*turns, strict=True)]
