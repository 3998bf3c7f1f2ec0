"""A plan's groups as people write them down."""

import csv
import json
from collections import defaultdict

from evalsvc.refusal import Refusal


def read_groups(content: bytes) -> object:
    """Takes a JSON object as it is. In a table, each row has a task and then its groups, and a header is optional."""

    try:
        text = content.decode("utf-8-sig").strip()
        if text.startswith("{"):
            return json.loads(text)
        delimiter = next((each for each in "\t,;" if each in text.partition("\n")[0]), ",")
        rows = list(csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True))
    except (ValueError, csv.Error, RecursionError) as error:
        raise Refusal.malformed("invalid_request", f"The groups are no UTF-8 table or JSON object: {error}.") from error
    groups: dict[str, list[str]] = defaultdict(list)
    for task, *names in filter(any, rows):
        groups[task.strip()] += filter(None, map(str.strip, names))
    if not any(groups.values()):
        raise Refusal.malformed(
            "invalid_request", "Write a task and its group on each line, with a comma between them."
        )
    return dict(groups)
