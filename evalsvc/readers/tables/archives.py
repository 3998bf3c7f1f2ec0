"""Gzip, zip and tar, opened as streams within limits. Nothing is ever written under a member's path."""

import errno
import gzip
import io
import struct
import sys
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from dataclasses import dataclass
from typing import IO, Any, BinaryIO, cast

from evalsvc.limits import Limits
from evalsvc.readers.tables import parquet, workbooks
from evalsvc.readers.tables.values import printable
from evalsvc.refusal import Refusal

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

CHUNK = 1 << 16
BYTES_BETWEEN_REPORTS = 1 << 20
MOST_LAYERS = 4  # a CI artifact's zip, holding a gzip of a tar, holding an Inspect log
LONGEST_PATH = 1024
ZIP_ZSTANDARD = 93

_READABLE = (
    ".json",
    ".jsonl",
    ".ndjson",
    ".csv",
    ".tsv",
    ".txt",
    ".eval",
    ".xml",
    ".parquet",
    ".xlsx",
    ".xlsm",
    ".gz",
    ".tgz",
    ".tar",
    ".zip",
)
_CLUTTER = frozenset({"__MACOSX", ".git", ".ipynb_checkpoints", ".venv", "node_modules"})
# What the standard library raises for damaged archives. Its header parsers let the general ones through.
_DAMAGE = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zstd.ZstdError,
    zlib.error,
    struct.error,
    EOFError,
    OSError,
    ValueError,
    IndexError,
    OverflowError,
    NotImplementedError,
    RecursionError,
)


class SourceRefusal(Refusal):
    """A limit on the whole source, which stands even when the member being read turns out not to matter."""


@dataclass(frozen=True)
class Member:
    """A file's content, to be read before the next member is asked for."""

    name: str  # its path, through the archives that hold it
    chunks: Iterator[bytes]
    sheet: str | None = None  # the title, for a sheet of a workbook


def is_clutter(name: str) -> bool:
    return name in _CLUTTER or name.startswith(("._", "~$"))


def is_readable(path: str) -> bool:
    return path.lower().endswith(_READABLE) and not any(map(is_clutter, path.split("/")))


class Unpacker:
    """Opens sources, and holds all of them together to one allowance of bytes and members."""

    def __init__(
        self,
        limits: Limits,
        byte_limit: str,
        *,
        wanted: Callable[[str], bool] = lambda name: True,
        still_working: Callable[[], None] = lambda: None,
    ) -> None:
        self._still_working = still_working
        self._limits = limits
        self._byte_limit = byte_limit
        self._wanted = wanted
        self._bytes = 0
        self._members = 0

    def members(self, file: BinaryIO, name: str) -> Iterator[Member]:
        """The file itself, or what it holds."""
        if file.seekable():
            file.seek(0)
        name = printable(name, LONGEST_PATH)
        with _refusing_damage(name):
            for member in self._open(file, name, layer=0, counted=False):
                self._count_members(member.name == name)  # an archive counts its own
                yield member

    def _open(self, file: Any, name: str, layer: int, counted: bool) -> Iterator[Member]:
        """`counted` says that an outer layer already counts these bytes."""
        head = file.read(tarfile.BLOCKSIZE)
        is_gzip, is_zip = head.startswith(b"\x1f\x8b"), head.startswith((b"PK\x03\x04", b"PK\x05\x06"))
        is_tar = head[257:263] in (b"ustar\0", b"ustar ") and b"\0" in head[:257]
        is_parquet = head.startswith(parquet.MAGIC + b"\x15")  # The byte that follows opens its first structure.
        stream = _Forward(head, file, None if counted or is_gzip else self._count_bytes)
        if not (is_gzip or is_zip or is_tar or is_parquet):
            yield Member(name, _chunks(stream, name))
        elif layer == MOST_LAYERS:
            raise Refusal.malformed("bad_archive", f"{name}: archives are nested too deeply. Unpack them first.")
        elif is_gzip:
            yield from self._open(gzip.GzipFile(fileobj=cast(BinaryIO, stream)), name, layer + 1, counted=False)
        elif is_tar:
            yield from self._tar(stream, name, layer + 1)
        else:  # The index of a zip, and of Parquet, is at its end.
            with nullcontext(file) if layer == 0 and file.seekable() else _spooled(stream, name) as whole:
                if is_parquet:
                    yield Member(name, parquet.as_json_lines(whole, name, self._count_bytes))
                else:
                    yield from self._zip(whole, name, layer + 1)

    def _tar(self, stream: "_Forward", name: str, layer: int) -> Iterator[Member]:
        with stream.reading_headers():
            archive = tarfile.TarFile(fileobj=cast(BinaryIO, stream))
        while True:
            with stream.reading_headers():
                entry = archive.next()
            if entry is None:
                break
            self._count_members(1)
            archive.members.clear()  # type: ignore[attr-defined]
            archive.pax_headers = {}
            if entry.size < 0:
                raise tarfile.ReadError
            self._limits.check(self._byte_limit, entry.size, "bytes after decompression")
            if entry.isreg() and not entry.issparse() and (path := self._path(name, entry.name)):
                yield from self._tar_member(archive.extractfile(entry), path, layer)
        # tarfile stops in silence at a cut or a damaged header, where a whole archive has only zeros left.
        if stream.tell() < archive.offset + tarfile.BLOCKSIZE or any(c.strip(b"\0") for c in _chunks(stream, name)):
            raise tarfile.ReadError

    def _tar_member(self, file: Any, path: str, layer: int) -> Iterator[Member]:
        """A tar has no index, so what shows that a member is irrelevant may come later. Damage in it has to wait."""
        try:
            with _refusing_damage(path):
                yield from self._open(file, path, layer, counted=True)
        except Refusal as refusal:
            if refusal.code != "bad_archive":
                raise
            yield Member(path, _refusing(refusal))

    def _zip(self, file: IO[bytes], name: str, layer: int) -> Iterator[Member]:
        indexed = _BoundedIndex(file, self._limits)
        with zipfile.ZipFile(cast(BinaryIO, indexed)) as archive:
            indexed.is_read = True
            self._count_members(len(archive.infolist()))
            if workbooks.is_workbook(archive):
                yield from self._workbook(archive, file, name)
                return
            # Shallow members first: they tell the caller which folders it can skip.
            for entry in sorted(archive.infolist(), key=lambda entry: entry.filename.count("/")):
                if path := self._path(name, entry.filename):
                    self._limits.check(self._byte_limit, entry.file_size, "bytes after decompression")
                    yield from self._open(_zip_member(archive, entry, path), path, layer, counted=False)

    def _workbook(self, archive: zipfile.ZipFile, file: IO[bytes], name: str) -> Iterator[Member]:
        """zipfile never expands a part past its stated size, so the stated sizes can be held to the limit."""
        self._count_bytes(sum(entry.file_size for entry in archive.infolist()))
        streams = ((entry.filename, _zip_member(archive, entry, name)) for entry in archive.infolist())
        try:
            parts = ((part, _chunks(_Forward(b"", stream, None), name)) for part, stream in streams)
            workbooks.check_elements(parts, name, self._limits)
            for title, chunks in workbooks.sheets(file, name, self._limits):
                title = printable(title, 100).replace("/", " ")
                yield Member(f"{name}/{title}", self._reporting(chunks), sheet=title)
        except Refusal as refusal:  # it may lie among an agent's artifacts, where it does not matter
            yield Member(name, _refusing(refusal))

    def _reporting(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            self._still_working()
            yield chunk

    def _path(self, archive: str, member: str) -> str | None:
        """None for a member that is not worth opening."""
        path = f"{archive}/{member.replace(chr(92), '/').removeprefix('./')}"  # Windows tools write backslashes
        if len(path) > LONGEST_PATH:
            raise Refusal.malformed("bad_archive", f"{archive}: a path is over {LONGEST_PATH} characters long.")
        path = printable(path, LONGEST_PATH)
        return path if is_readable(path[len(archive) :]) and self._wanted(path) else None

    def _count_bytes(self, amount: int) -> None:
        if (self._bytes + amount) // BYTES_BETWEEN_REPORTS > self._bytes // BYTES_BETWEEN_REPORTS:
            self._still_working()
        self._bytes += amount
        check_source(self._limits, self._byte_limit, self._bytes, "bytes after decompression")

    def _count_members(self, amount: int) -> None:
        self._members += amount
        check_source(self._limits, "upload_members", self._members, "files and archive members")


def check_source(limits: Limits, limit: str, amount: int, what: str) -> None:
    try:
        limits.check(limit, amount, what, "Leave out logs and trajectories, or send less at a time.")
    except Refusal as excess:
        raise SourceRefusal(excess.status, excess.code, excess.detail, **excess.facts) from None


@contextmanager
def _refusing_damage(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if getattr(error, "errno", None) not in (None, errno.EINVAL):  # a fault of the disk, not a bad offset
            raise
        detail = f"{printable(name)}: the archive is damaged or cut off. Pack or download it again."
        raise Refusal.malformed("bad_archive", detail, member=printable(name)) from None


@contextmanager
def _spooled(stream: "_Forward", name: str) -> Iterator[IO[bytes]]:
    with tempfile.SpooledTemporaryFile(max_size=16 * CHUNK) as spool:
        for chunk in _chunks(stream, name):
            spool.write(chunk)
        yield spool


def _refusing(refusal: Refusal) -> Iterator[bytes]:
    yield b""
    raise refusal


def _chunks(stream: "_Forward", name: str) -> Iterator[bytes]:
    with _refusing_damage(name):
        while chunk := stream.read(CHUNK):
            yield chunk


class _Forward:
    """A stream whose first bytes were already looked at. It counts what is read, and seeks only forward."""

    def __init__(self, head: bytes, rest: IO[bytes], count: Callable[[int], None] | None) -> None:
        self._head = head
        self._rest = rest
        self._count = count
        self._position = 0
        self._header_room: int | None = None

    def read(self, size: int) -> bytes:
        if self._header_room is not None:
            self._header_room -= size
            if size < 0 or self._header_room < 0:
                raise tarfile.ReadError
        return self._take(size)

    def _take(self, size: int) -> bytes:
        data, self._head = self._head[:size], self._head[size:]
        if len(data) < size:
            data += self._rest.read(size - len(data))
        self._position += len(data)
        if self._count:
            self._count(len(data))
        return data

    def tell(self) -> int:
        return self._position

    def seekable(self) -> bool:
        return True

    def seek(self, position: int) -> None:
        if position < self._position:
            raise io.UnsupportedOperation
        while self._position < position and self._take(min(CHUNK, position - self._position)):
            pass

    @contextmanager
    def reading_headers(self) -> Iterator[None]:
        """tarfile loads an extended header whole, whatever size it claims."""
        self._header_room = CHUNK
        yield
        self._header_room = None


class _BoundedIndex:
    """zipfile loads the index in one read and makes an object of each entry, so both are bounded beforehand."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self._file = file
        self._limits = limits
        self.is_read = False
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if self.is_read:
            return self._file.read(size)
        self._limits.check("upload_members", (size - 2 * CHUNK) / 512, "archive members")
        data = self._file.read(size)
        if data.startswith(b"PK\x01\x02"):
            self._limits.check("upload_members", data.count(b"PK\x01\x02"), "archive members")
        return data


def _zip_member(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, path: str) -> Any:
    encrypted = entry.flag_bits & 1
    if encrypted or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, ZIP_ZSTANDARD):
        detail = f"{path} is encrypted, or compressed by a method other than deflate or zstd. Pack it as a plain zip."
        raise Refusal.malformed("bad_archive", detail, member=path)
    return _ZstdMember(archive, entry) if entry.compress_type == ZIP_ZSTANDARD else archive.open(entry)


class _ZstdMember:
    """Expands a member in bounded pieces. zipfile would stop after the first frame, and Inspect writes several."""

    def __init__(self, archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> None:
        stored = copy(entry)
        stored.compress_type, stored.file_size = zipfile.ZIP_STORED, entry.compress_size
        del stored.CRC  # it is that of the expanded bytes
        self._file = zstd.ZstdFile(archive.open(stored), options={zstd.DecompressionParameter.window_log_max: 26})
        self._expected_crc = entry.CRC
        self._crc = 0

    def read(self, size: int) -> bytes:
        data = self._file.read(size)
        self._crc = zlib.crc32(data, self._crc)
        if len(data) < size and self._crc != self._expected_crc:
            raise zipfile.BadZipFile
        return data
