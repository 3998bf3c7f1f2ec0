"""Every format's samples, offered to every reader."""

import io

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.harnesses.reader import BytesReader
from evalsvc.readers.results.result import results_from_json
from evalsvc.readers.tables.archives import Member, Unpacker
from evalsvc.readers.tables.records import records
from evalsvc.readers.tables.text import open_text
from evalsvc.readers.upload import READERS
from tests.evalsvc.readers.harness_files import SECRET, upload
from tests.evalsvc.readers.more_harness_files import examples
from tests.evalsvc.readers.tables.packing import as_bytes, zip_of
from tests.shared_data import data_path

SHARED = {
    "harbor": ["samples/harbor", "samples/pier", "troubles/harbor-*", "troubles/nan-reward", "troubles/*-trials"],
    "inspect": ["samples/inspect", "troubles/inspect-*"],
    "swebench": ["samples/swebench", "troubles/swebench-*"],
    "terminal-bench": ["troubles/terminal-bench-*", "troubles/failure-markers/results.json"],
    "tau-bench": ["troubles/failure-markers/tau.json"],
    "tau2": ["troubles/tau2"],
    "promptfoo": ["troubles/promptfoo"],
    "lm-eval": ["troubles/lm-eval-*"],
    "junit": ["troubles/junit"],
    None: ["troubles/keyed-by-task", "troubles/two-arms", "case-study", "deepswe/raw-*"],
}


def claimants(name, data):
    """The readers that recognise any part of a file."""
    readers, claims = [reader(None, Limits()) for reader in READERS], set()
    for member in Unpacker(Limits(), "upload_bytes").members(io.BytesIO(data), name):
        content = b"".join(member.chunks)
        claims |= {r.name for r in readers if isinstance(r, BytesReader) and r.recognises_bytes(content)}
        text = open_text(Member(member.name, iter([content])))
        for record in records(text, Limits()) if text and text.is_json else ():
            claims |= {reader.name for reader in readers if reader.recognises(record)}
    return claims


def has_no_results(name):
    return name.endswith(("config.json", "trajectory.json", ".txt")) or "/artifacts/" in name


def test_every_reader_has_an_example():
    assert set(examples()) == {reader.name for reader in READERS}


@pytest.mark.parametrize("format", examples())
def test_exactly_one_reader_claims_each_example(format):
    for name, content in examples()[format].items():
        assert has_no_results(name) or claimants(name, as_bytes(content)) == {format}, name


@pytest.mark.parametrize("format", SHARED)
def test_exactly_one_reader_claims_each_shared_sample(format):
    places = [path for pattern in SHARED[format] for path in data_path("samples").parent.glob(pattern)]
    files = [file for place in places for file in (place, *place.rglob("*")) if file.is_file()]
    assert files
    for file in files:
        assert has_no_results(file.name) or claimants(file.name, file.read_bytes()) == {format} - {None}, file


@pytest.mark.parametrize("format", examples())
def test_what_is_read_survives_being_sent_and_holds_no_secret(format):
    found = upload(zip_of(examples()[format]))
    sent = [result.as_json() for result in found.results]
    assert [result.as_json() for result in results_from_json(sent, limits=Limits())] == sent
    assert (found.formats, SECRET in repr(found)) == ((format,), False)
