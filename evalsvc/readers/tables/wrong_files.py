"""Files that people send by mistake, known by how they start, so that a refusal can name the cause."""

import re

_POINTERS = {
    rb"version https://git-lfs": "this is a pointer of Git LFS, not the file itself. Fetch that with `git lfs pull`",
    rb"/annex/objects/": "this is a pointer of git-annex, not the file itself. Fetch that with `git annex get`",
}
_OTHER_FORMATS = {
    rb"\s*(?i:<!doctype html|<html)": "this is a web page. Download the raw file, and not the page that shows it",
    rb"\xd0\xcf\x11\xe0": "this is an .xls workbook, or has a password. Save a table as CSV UTF-8 or .xlsx",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "this is packed in an unknown way. Use zip or tar.gz",
    rb"SQLite format 3": "this is an SQLite database. Export the table of results as CSV",
    rb"ARROW1|\xff{4}..\x00\x00": "this is an Arrow file. Save it as Parquet or CSV",
    rb"\x80[\x02-\x05]": "this is a pickle, which is never opened. Save it as CSV or JSON",
    rb"\x00{16}": "the file holds only zeros, as after a crash. Write or download it again",
}


def pointer_problem(head: bytes) -> str | None:
    """For a file that stands in for one that was never fetched."""
    return _problem(_POINTERS, head)


def format_problem(head: bytes) -> str | None:
    return _problem(_OTHER_FORMATS, head)


def _problem(known: dict[bytes, str], head: bytes) -> str | None:
    start = head[:200].removeprefix(b"\xef\xbb\xbf")
    return next((problem for mark, problem in known.items() if re.match(mark, start)), None)
