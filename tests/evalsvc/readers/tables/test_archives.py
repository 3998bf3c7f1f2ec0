import io
import random
import tarfile
import zipfile
import zlib

import pytest

from evalsvc.limits import Limits
from evalsvc.readers.tables.archives import Unpacker, zstd
from evalsvc.refusal import Refusal
from tests.evalsvc.readers.tables.packing import ZSTD, gzip_of, tar_gz_of, tar_of, zip_of

FILES = {"a.csv": random.Random(0).randbytes(700), "deep/b.json": b"{}"}
PACKERS = {"zip": zip_of, "zstd": lambda files: zip_of(files, ZSTD), "tar": tar_of, "tar.gz": tar_gz_of}
any_archive = pytest.mark.parametrize("pack", PACKERS.values(), ids=PACKERS)


def unpacked(data, **limits):
    members = Unpacker(Limits(**limits), "upload_bytes").members(io.BytesIO(data), "up")
    return {member.name: b"".join(member.chunks) for member in members}


def refusal(data, **limits):
    with pytest.raises(Refusal) as caught:
        unpacked(data, **limits)
    return caught.value


@any_archive
def test_members_are_named_by_their_path_and_clutter_is_skipped(pack):
    names = ["__MACOSX/a.csv", "deep/._b.json", ".DS_Store", "Thumbs.db", "~$a.csv", "shot.png", ".git/c.json"]
    clutter = dict.fromkeys(names, "x")
    assert unpacked(pack(FILES | clutter)) == {f"up/{name}": data for name, data in FILES.items()}


def test_plain_and_gzipped_files_are_themselves():
    assert unpacked(b"task") == unpacked(gzip_of("task")) == unpacked(gzip_of("ta") + gzip_of("sk")) == {"up": b"task"}


def test_a_ci_artifact_may_hold_a_tar_of_logs():
    data = zip_of({"out.tar.gz": tar_gz_of({"./log.eval": zip_of({"a\\b.json": "{}"}, ZSTD)})})
    assert unpacked(data) == {"up/out.tar.gz/log.eval/a/b.json": b"{}"}


def test_a_zstd_member_may_have_several_frames():
    whole, packed = b"a" * 1000 + b"b" * 1000, io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("a.csv", zstd.compress(whole[:1000]) + zstd.compress(whole[1000:]))
        entry = archive.infolist()[0]
        entry.compress_type, entry.file_size, entry.CRC = ZSTD, len(whole), zlib.crc32(whole)
    packed.getbuffer()[8] = ZSTD  # The member's own header states the method too.
    assert unpacked(packed.getvalue()) == {"up/a.csv": whole}


def test_endless_nesting_is_refused():
    data = b"task"
    for _ in range(6):
        data = gzip_of(data)
    assert "nested too deeply" in refusal(data).detail


def test_links_are_not_followed(tmp_path):
    (tmp_path / "private.csv").write_text("private")
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "private.csv")
        archive.addfile(link)
    assert unpacked(buffer.getvalue()) == {}


@pytest.mark.parametrize("kind", ["zip", "zstd", "tar.gz"])
def test_every_cut_is_refused(kind):
    data = PACKERS[kind](FILES)
    assert {refusal(data[:end]).code for end in [*range(4, len(data), 13), len(data) - 1]} == {"bad_archive"}


@pytest.mark.parametrize("end", [600, 1536, 1600, 2048, 2560])
def test_a_plain_tar_is_refused_even_when_cut_between_members(end):
    assert refusal(tar_of(FILES)[:end]).code == "bad_archive"


@pytest.mark.parametrize("kind", ["zip", "zstd", "tar.gz"])
def test_a_changed_byte_is_refused(kind):
    data = bytearray(PACKERS[kind](FILES))
    data[400] ^= 1
    assert refusal(bytes(data)).code == "bad_archive"


def test_a_method_that_cannot_be_bounded_is_refused_by_name():
    assert "up/a.csv is encrypted, or compressed by" in refusal(zip_of(FILES, zipfile.ZIP_BZIP2)).detail


@any_archive
def test_members_are_limited(pack):
    assert len(unpacked(pack({f"{at}.csv": "x" for at in range(10)}), upload_members=10)) == 10
    assert refusal(pack({f"{at}.png": "x" for at in range(11)}), upload_members=10).facts["limit"] == "upload_members"


@pytest.mark.parametrize("pack", [*PACKERS.values(), lambda files: gzip_of(b"".join(files.values()))])
def test_bytes_are_limited_after_decompression_and_over_all_members(pack):
    data = pack({f"{at}.csv": bytes(200_000) for at in range(5)})
    assert unpacked(data, upload_bytes=1_100_000)
    refused = refusal(data, upload_bytes=900_000)
    assert (refused.status, refused.facts["limit"]) == (413, "upload_bytes")


@pytest.mark.parametrize("limit", [{"upload_bytes": 300_000}, {"upload_members": 3}], ids=["bytes", "members"])
@any_archive
def test_reading_stops_at_the_first_excess(pack, limit):
    class Metered(io.BytesIO):
        taken = 0

        def read(self, size=-1):
            data = super().read(size)
            self.taken += len(data)
            return data

    rng = random.Random(0)
    file = Metered(pack({f"{at}.csv": rng.randbytes(100_000) for at in range(20)}))
    with pytest.raises(Refusal, match="Too many"):
        for member in Unpacker(Limits(**limit), "upload_bytes").members(file, "up"):
            list(member.chunks)
    assert file.taken < 500_000


def test_an_enormous_tar_header_is_not_loaded():
    assert refusal(tar_gz_of({"n" * 100_000: "x"})).code == "bad_archive"
