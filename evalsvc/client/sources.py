"""A file of published trials, from a path, a folder, a stream or an address."""

import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path, PurePosixPath
from typing import BinaryIO, TypeAlias

import httpx

from evalsvc.client.http import PASSING_STATUSES, TIMEOUT, Api, web_address, with_retries, without_credentials
from evalsvc.limits import local_limits
from evalsvc.refusal import Refusal, Unreachable

Source: TypeAlias = str | PathLike[str] | BinaryIO
SUFFIXES = (".gz", ".tgz", ".tar", ".zip", ".csv", ".tsv", ".json", ".jsonl", ".txt", ".xlsx", ".parquet")


def address_of(source: Source) -> httpx.URL | None:
    is_address = isinstance(source, str) and source.lower().startswith(("http://", "https://"))
    return web_address(str(source), "The file's address") if is_address else None


def stem(name: str) -> str:
    while (path := PurePosixPath(name)).suffix.lower() in SUFFIXES:
        name = path.stem
    return name


@contextmanager
def opened(api: Api, source: Source) -> Iterator[tuple[str, BinaryIO]]:
    """A name, and a file that can be sent more than once."""
    url = address_of(source)
    if not url and isinstance(source, str | PathLike) and (path := Path(source)).is_file():
        with path.open("rb") as file:
            yield path.name, file
        return
    with tempfile.TemporaryFile() as copy:
        if url:
            _download(api, url, copy)
            name = PurePosixPath(url.path).name or url.host
        elif isinstance(source, str | PathLike) and Path(source).is_dir():
            with api.listener.progress("Packing"):
                _pack(Path(source), copy)
            name = f"{Path(source).resolve().name}.zip"
        elif isinstance(source, str | PathLike):
            with Path(source).open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            name = Path(source).name
        else:
            shutil.copyfileobj(source, copy)
            name = "trials"
        copy.flush()
        yield name, copy


def _pack(folder: Path, file: BinaryIO) -> None:
    """The same files give the same bytes, so that the service knows a folder that it has already imported."""
    from evalsvc.readers.survey import files_worth_sending

    with zipfile.ZipFile(file, "w") as archive:
        for path in files_worth_sending(folder, local_limits()):
            entry = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            entry.compress_type, entry.file_size = zipfile.ZIP_DEFLATED, path.stat().st_size
            with path.open("rb") as content, archive.open(entry, "w") as member:
                shutil.copyfileobj(content, member)


def _download(api: Api, url: httpx.URL, file: BinaryIO) -> None:
    """With a connection of its own, which knows no token."""
    limits, address = local_limits(), without_credentials(url)

    def attempt() -> httpx.Response:
        file.seek(0)
        file.truncate()
        with httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT) as response:
            length = int(response.headers.get("Content-Length", 0))
            for chunk in response.iter_bytes() if response.is_success else ():
                limits.check("snapshot_bytes", file.tell() + len(chunk), "bytes in a snapshot's file")
                file.write(chunk)
                advance(response.num_bytes_downloaded / length if length else 0)
        return response

    with api.listener.progress("Downloading") as advance:
        response = with_retries(attempt, address, api.retry_seconds, api.listener)
    answers = f"{address} answers {response.status_code} {response.reason_phrase}."
    if response.is_server_error or response.status_code in PASSING_STATUSES:
        raise Unreachable(answers)
    if not response.is_success:
        raise Refusal.impossible("download_failed", f"{answers} Check the address, or import a copy from disk.")
