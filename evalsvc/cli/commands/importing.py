import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from shlex import quote
from typing import Any, BinaryIO

import click
import httpx

from evalsvc.cli import options, terminal
from evalsvc.cli.client import (
    PASSING_STATUSES,
    TIMEOUT,
    Unreachable,
    web_address,
    with_retries,
    without_credentials,
)
from evalsvc.cli.command import command, connect, show, suggest
from evalsvc.cli.jobs import wait_for
from evalsvc.cli.results import local_limits
from evalsvc.cli.views.trials import show_job, show_snapshot
from evalsvc.refusal import Refusal

SUFFIXES = (".gz", ".tgz", ".tar", ".zip", ".csv", ".tsv", ".json", ".jsonl", ".txt")


@command("import")
@options.subject("file")
@click.option("--name", type=options.TEXT, help="What to call the snapshot. By default, as the file is called.")
@click.option("--tasks-file", type=options.TEXT, metavar="FILE|URL", help="DeepSWE's tasks.json, for the titles.")
@options.columns
@click.option("--source-url", help="Where the trials were published. By default, the address given as FILE.")
@click.option("--source-sha256", help="For a converted file: the hash of its source.")
@options.waiting
def import_(file: str, name: str | None, tasks_file: str | None, wait: bool, **fields: Any) -> None:
    """Import published trials as a snapshot.

    FILE is a table, DeepSWE's trials.json or an archive of one; - for standard input; or an address, which is
    downloaded here, without the token.
    """
    client = connect()
    with ExitStack() as stack:
        sources = {"file": file, "tasks_file": tasks_file}
        files = {
            field: stack.enter_context(_opened(source, client.retry_seconds))
            for field, source in sources.items()
            if source
        }
        if _is_address(file) and fields["source_url"] is None:
            fields["source_url"] = without_credentials(web_address(file, "FILE"))
        with terminal.progress("Uploading"):
            snapshot = client.upload("snapshots/", files, name=name or _stem(files["file"][0]), **fields)
    if not wait:
        return show(snapshot, show_job)
    snapshot = wait_for(client, "snapshots", snapshot)
    show(snapshot, show_snapshot)
    return suggest("Next", f"evalsvc rank {quote(snapshot['name'])}")


def _is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


def _stem(name: str) -> str:
    while (path := PurePosixPath(name)).suffix.lower() in SUFFIXES:
        name = path.stem
    return name


@contextmanager
def _opened(source: str, retry_seconds: float | None) -> Iterator[tuple[str, BinaryIO]]:
    """A name, and a file that can be sent more than once."""
    path = Path(source)
    if not _is_address(source) and source != "-" and path.is_file():
        with path.open("rb") as file:
            yield path.name, file
        return
    with tempfile.TemporaryFile() as copy:
        if _is_address(source):
            url = web_address(source, "FILE")
            _download(url, copy, retry_seconds)
            name = PurePosixPath(url.path).name or url.host
        elif source == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy)
            name = "trials"
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy)
            name = path.name
        copy.flush()
        yield name, copy


def _download(url: httpx.URL, file: BinaryIO, retry_seconds: float | None) -> None:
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

    with terminal.progress("Downloading") as advance:
        response = with_retries(attempt, address, retry_seconds)
    answers = f"{address} answers {response.status_code} {response.reason_phrase}."
    if response.is_server_error or response.status_code in PASSING_STATUSES:
        raise Unreachable(answers)
    if not response.is_success:
        raise Refusal.impossible("download_failed", f"{answers} Check the address, or import a copy from disk.")
