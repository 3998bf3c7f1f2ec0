"""The rows of a Parquet file as JSON Lines, so that they are read by the same rules as any others."""

import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import IO

from evalsvc.refusal import Refusal

MAGIC = b"PAR1"
ROWS_AT_ONCE = 64


def as_json_lines(file: IO[bytes], name: str, count_bytes: Callable[[int], None]) -> Iterator[bytes]:
    """`count_bytes` refuses too many. It hears of the stated size before anything is expanded."""
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        detail = f"{name} is Parquet. To read it, run `pip install pyarrow`, or save the table as CSV."
        raise Refusal.malformed("missing_library", detail, member=name) from None
    try:
        table = parquet.ParquetFile(file)
        counted = sum(table.metadata.row_group(at).total_byte_size for at in range(table.num_row_groups))
        count_bytes(max(0, counted))
        written = 0
        for batch in table.iter_batches(ROWS_AT_ONCE, use_threads=False):
            lines = "".join(json.dumps(row, default=_plain) + "\n" for row in batch.to_pylist()).encode()
            written += len(lines)
            count_bytes(max(0, written - counted))
            counted = max(counted, written)
            yield lines
    except (ArrowException, OSError, ValueError, OverflowError):
        detail = f"{name}: the Parquet file is damaged or cut off. Write or download it again."
        raise Refusal.malformed("malformed_file", detail, member=name) from None


def _plain(value: object) -> object:
    return float(value) if isinstance(value, Decimal) else None if isinstance(value, bytes) else str(value)
