"""A harness may hand over its own log, which still holds what earlier calls wrote. Those rows are no fresh attempts."""

import hashlib
from collections.abc import Collection, Iterable
from pathlib import Path

from evalsvc.trying.batches import BY_LINE, Batch

AS_WRITTEN = "as-written"  # It is a folder beside the output, for the files that were cut or taken out.
WITH_A_HEADER = (".csv", ".tsv")


def contents_of(batch: Batch) -> list[tuple[int, str]]:
    return [(size, _hash(path)) for path in batch.files if (size := path.stat().st_size)]


def set_aside_old_rows(batch: Batch, earlier: Iterable[Batch]) -> bool:
    """Cuts each file that starts with, or is, a file of an earlier call. Says whether there was one."""
    known = {(size, hash) for each in earlier if each.folder != batch.folder for size, hash in each.contents}
    old = {path: size for path in batch.files if (size := _old_size(path, known))}
    for path, size in old.items():
        (kept := batch.folder / AS_WRITTEN / path.relative_to(batch.output)).parent.mkdir(parents=True, exist_ok=True)
        path.replace(kept)
        if size < kept.stat().st_size:
            with kept.open("rb") as file:
                header = file.readline() if path.suffix in WITH_A_HEADER else b""
                file.seek(size)
                path.write_bytes(header + file.read())
    return bool(old)


def _old_size(path: Path, known: Collection[tuple[int, str]]) -> int:
    """The length of its longest start that an earlier call gave. A start ends with a line."""
    content, found, position = hashlib.sha256(), 0, 0
    sizes = {size for size, _ in known}
    if path.suffix not in BY_LINE:
        size = path.stat().st_size
        return size if size in sizes and (size, _hash(path)) in known else 0
    with path.open("rb") as file:
        for line in file:
            content.update(line)
            if (position := position + len(line)) in sizes and (position, content.hexdigest()) in known:
                found = position
    return found


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
