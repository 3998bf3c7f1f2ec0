import subprocess
import sys

import pytest

from evalsvc.limits import Limits
from tests.evalsvc.readers.harness_files import SECRET, note_codes, refusal, results, upload
from tests.evalsvc.readers.more_harness_files import junit_case, junit_report
from tests.evalsvc.readers.tables.packing import gzip_of, zip_of

FAILED = "<failure/>"
TESTS = """
import pytest

@pytest.fixture
def broken():
    raise OSError

@pytest.fixture
def untidy():
    yield
    raise OSError

def test_passes(record_property): record_property("cost_usd", 0.25)
def test_fails(): assert False
def test_cannot_start(broken): pass
def test_fails_and_is_untidy(untidy): assert False
def test_passes_and_is_untidy(untidy): pass
def test_skipped(): pytest.skip()
"""


def test_what_pytest_writes(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--junitxml=report.xml", "--disable-plugin-autoload", "test_it.py"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    found = results((tmp_path / "report.xml").read_bytes())
    assert {r.task.removeprefix("test_it.test_"): (r.score, r.error, r.cost_usd) for r in found} == {
        "passes": (1, None, 0.25),
        "fails": (0, None, None),
        "cannot_start": (None, "Error", None),
        "fails_and_is_untidy": (0, None, None),
        "passes_and_is_untidy": (None, "Error", None),
        "skipped": (None, "Skipped", None),
    }
    assert len(found) == 6


def test_times_and_the_type_of_an_error():
    report = junit_report(
        junit_case(inside=f'<error type="java.net.ConnectException">{SECRET}</error>'),
        time=60,
        timestamp="2026-03-01T10:20:30",
    )
    [result] = results(report)
    assert (result.error, result.finished_at, result.metrics) == (
        "ConnectException",
        "2026-03-01T10:21:30Z",
        {"duration_s": 1.5},
    )


def test_cases_of_one_name_are_repetitions_only_if_the_suite_counts_them():
    cases = junit_case(inside=FAILED), junit_case()
    assert [result.score for result in results(junit_report(*cases, tests=2))] == [0, 1]
    retried = upload(junit_report(*cases, tests=1))
    assert ([result.score for result in retried.results], note_codes(retried)) == ([None, 1], ["retried"])
    assert note_codes(upload(junit_report(junit_case(inside="<flakyFailure/>")))) == ["retried"]


def test_one_case_in_two_suites_is_no_repetition():
    reports = [junit_report(junit_case(), name=name) for name in ("old", "new")]
    assert refusal(*reports).facts == {"column": "suite", "values": ["new", "old"]}
    assert len(results(*reports, where={"suite": "new"})) == 1


@pytest.mark.parametrize("stated", [{"tests": 3}, {"tests": 1}, {"failures": 0}, {"failures": 1, "errors": 1}])
def test_the_suites_counts_must_agree(stated):
    assert refusal(junit_report(junit_case(), junit_case("beta", FAILED), **stated)).code == "summary_mismatch"


def test_a_property_can_be_the_score():
    graded = junit_case(inside='<properties><property name="quality" value="0.5"/></properties>')
    assert [r.score for r in results(junit_report(graded, junit_case("beta")), scorer="quality")] == [0.5, None]


def test_long_names_stay_apart():
    assert len({r.task for r in results(junit_report(*(junit_case("x" * 300 + end) for end in "ab")))}) == 2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_encodings(encoding):
    report = junit_report(junit_case("größe")).replace(
        "?>", f' encoding="{encoding.removesuffix("-sig")}"?><!-- <a> -->'
    )
    assert results(report.encode(encoding))[0].task == "pkg.größe"


def test_a_report_beside_a_table_is_of_other_tests():
    found = upload(zip_of({"junit.xml": junit_report(junit_case()), "results.csv": "task,score\nalpha,1\n"}))
    assert (found.formats, note_codes(found)) == (("table",), ["files_skipped"])
    beside_settings = {"junit.xml": junit_report(junit_case()), "pom.xml": "<project/>", "flags.json": {"fast": True}}
    assert upload(zip_of(beside_settings)).formats == ("junit",)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ('<!DOCTYPE testsuite [<!ENTITY a "aaaa">]><testsuite><testcase name="&a;"/></testsuite>', "malformed_file"),
        (junit_report(junit_case())[:-30], "malformed_file"),
        (junit_report(), "no_results"),
        (junit_report("<testcase/>"), "invalid_result"),
        ("<testsuite>" * 100, "too_large"),
        (gzip_of(junit_report("<a/>" * 100)), "too_large"),
        (gzip_of(junit_report(*[junit_case()] * 11)), "too_large"),
    ],
)
def test_refusals(content, code):
    assert refusal(content, limits=Limits(upload_results=10 if isinstance(content, bytes) else 1000)).code == code


def test_pytest_counts_subtests_that_have_no_case():
    cases = junit_case() + junit_case("beta", FAILED * 2)
    report = f'<testsuites><testsuite name="pytest" tests="7" failures="2">{cases}</testsuite></testsuites>'
    assert [result.score for result in results(report)] == [1, 0]
