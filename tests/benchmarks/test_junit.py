"""XML that expands is refused quickly, and a sound report takes time in proportion to its cases."""

import gzip
import resource
from itertools import repeat
from pathlib import Path

import pytest

from evalsvc.limits import MB
from tests.benchmarks.resources import least_cpu_seconds
from tests.benchmarks.test_readers import gzipped, measure, result_count
from tests.evalsvc.readers.more_harness_files import junit_case, junit_report

pytestmark = [
    pytest.mark.benchmark,
    pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="reads peak memory from Linux's /proc"),
]

ENTITIES = b'<!ENTITY a0 "ha">' + b"".join(b'<!ENTITY a%d "%s">' % (at + 1, b"&a%d;" % at * 10) for at in range(9))
EXCESSES = {
    "entities": (b"<!DOCTYPE testsuite [" + ENTITIES + b"]><testsuite>", b"&a9;", "malformed_file"),
    "cases": (b"<testsuite>", b'<testcase name="a"/>', "upload_results"),
    "suites": (b"<testsuites>", b"<testsuite/>", "upload_results"),
    "elements": (b"<testsuite><testcase>", b"<a/>", "upload_results"),
    "comments": (b"<testsuite>", b"<!---->", "xml_bytes"),
    "attributes": (b"<testsuite>", b"<a " + b" ".join(b'a%d=""' % at for at in range(9)) + b"/>", "upload_results"),
    "nesting": (b"", b"<testsuite>", "json_depth"),
    "lines of text": (b"<testsuite>", b"\n", "xml_bytes"),
    "character references": (b"<testsuite>", b"&lt;", "xml_bytes"),
    "empty CDATA": (b"<testsuite>", b"x<![CDATA[]]>", "xml_bytes"),
    "one tag": (b'<testsuite name="', b"x", "malformed_file"),
}


def count_within_a_gigabyte(path):
    resource.setrlimit(resource.RLIMIT_DATA, (1000 * MB, 1000 * MB))
    return result_count(path)


@pytest.mark.parametrize("label", EXCESSES)
def test_xml_past_a_limit(tmp_path, label):
    start, filler, refusal = EXCESSES[label]
    path = gzipped(tmp_path / "junit.xml.gz", [start])
    with path.open("ab") as file:  # 600 MB, as members of one gzip
        file.writelines(repeat(gzip.compress(filler * (MB // len(filler))), 600))
    outcome, seconds, _ = measure(label, count_within_a_gigabyte, path)
    assert outcome == refusal
    assert seconds < 2


def test_ten_times_the_cases_take_at_most_twelve_times_as_long(tmp_path):
    small, large = tmp_path / "small.xml", tmp_path / "large.xml"
    for path, count in ((small, 5000), (large, 50_000)):
        path.write_text(junit_report(*(junit_case(f"case-{at}") for at in range(count)), tests=count))
        assert result_count(path) == count
    seconds = least_cpu_seconds(lambda: result_count(small), lambda: result_count(large), rounds=3)
    print(
        f"\n5,000 and 50,000 cases: {seconds[0]:.2f} and {seconds[1]:.2f} s of CPU, {seconds[1] / seconds[0]:.1f} times"
    )
    assert seconds[1] <= 12 * seconds[0]
