import pytest

from evalsvc.contract.result import Result
from tests.evalsvc.readers.harness_files import SECRET, al_attempt, note_codes, refusal, results, upload
from tests.evalsvc.readers.tables.packing import tar_gz_of, zip_of


@pytest.mark.parametrize("pack", [zip_of, tar_gz_of])
def test_piers_own_file_does_not_count_twice(pack):
    found = upload(pack(al_attempt() | al_attempt(attempt=2)))
    assert found.results == [
        Result("alpha", 0.75, 3, 4, 0.5, f"control-{attempt}-alpha", repetition=attempt, checksum="sum-of-alpha")
        for attempt in (1, 2)
    ]
    assert (found.formats, note_codes(found)) == (("al",), ["errors_not_visible"])


def test_the_artifacts_of_an_abandoned_attempt_do_not_count():
    abandoned = {name: content for name, content in al_attempt(attempt=2).items() if "/artifacts/" in name}
    assert len(results(zip_of(al_attempt() | abandoned))) == 1


@pytest.mark.parametrize("packed_in", ["", ".store/arms/"])
def test_an_upload_that_spans_arms_is_refused(packed_in):
    files = al_attempt("control") | al_attempt("treated")
    refused = refusal(zip_of({name.removeprefix(packed_in): content for name, content in files.items()}))
    assert (refused.status, refused.facts["arms"]) == (422, ["control", "treated"])


def test_a_renamed_copy_is_no_second_arm():
    copy = {name.replace("control", "control copy"): content for name, content in al_attempt().items()}
    assert results(zip_of(al_attempt() | copy)) == results(zip_of(al_attempt()))


def test_an_ungraded_attempt_is_an_error_not_a_zero():
    [result] = results(zip_of(al_attempt(status="failed", error=f"exit 1 with {SECRET}", f2p_passed=0)))
    assert (result.score, result.error) == (None, "Error")


def test_an_unknown_version_is_refused():
    assert refusal(zip_of(al_attempt(schema_version="benchmark-store-v2"))).facts["field"] == "schema_version"


def test_an_arm_and_the_reward_can_be_chosen():
    both = zip_of(al_attempt("control") | al_attempt("treated", reward=0, duration_seconds=7.5))
    [result] = results(both, where={"arm": "treated"}, scorer="reward")
    assert (result.id, result.score, result.metrics) == ("treated-1-alpha", 0, {"duration_s": 7.5})


def test_the_counts_must_agree_with_the_stated_score():
    assert refusal(zip_of(al_attempt(f2p_score=0.5))).code == "summary_mismatch"
