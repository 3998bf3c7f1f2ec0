"""Has SWE-bench grade test logs and sum up the run, with no container. Run by SWE-bench's own Python."""

from pathlib import Path
from types import SimpleNamespace

from swebench.harness.constants import END_TEST_OUTPUT, START_TEST_OUTPUT, TESTS_TIMEOUT
from swebench.harness.reporting import make_run_report
from swebench.harness.run_evaluation import run_instance

MODEL, RUN = "maker/large-1.5", "monday"


def output(a="PASSED", b="PASSED", kept="PASSED", before=""):
    return f"{before}\n{START_TEST_OUTPUT}\n{a} t.py::a\n{b} t.py::b\n{kept} t.py::kept\n{END_TEST_OUTPUT}\n"


# None where the tests never started, as when the patch does not apply.
TEST_OUTPUT = {
    "resolved": output(),
    "half": output(b="FAILED"),
    "regression": output(kept="FAILED"),
    "no-network": "Could not resolve host: example.invalid\n",
    "out-of-memory": output(b="FAILED", before="Cannot allocate memory"),
    "missing-module": "ModuleNotFoundError: No module named 'x'\n",
    "timed-out": f"{TESTS_TIMEOUT}\n",
    "bad-patch": None,
    "empty-patch": None,
}

predictions = {}
for instance, log in TEST_OUTPUT.items():
    patch = "" if instance == "empty-patch" else "diff"
    predictions[instance] = {"instance_id": instance, "model_name_or_path": MODEL, "model_patch": patch}
    if log is not None:
        folder = Path("logs/run_evaluation", RUN, MODEL.replace("/", "__"), instance)
        folder.mkdir(parents=True)
        (folder / "test_output.txt").write_text(log)
        tests = {"FAIL_TO_PASS": ["t.py::a", "t.py::b"], "PASS_TO_PASS": ["t.py::kept"]}
        spec = SimpleNamespace(instance_id=instance, log_parser="parse_log_pytest", eval_type="pass_and_fail", **tests)
        run_instance(spec, predictions[instance], None, RUN, rewrite_reports=True)

make_run_report(predictions, [{"instance_id": instance} for instance in (*TEST_OUTPUT, "not-predicted")], RUN)
