"""JSON whose bytes depend on the values alone, and which a YAML parser reads too."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

# YAML forbids or folds some of these when raw. Characters above them stay raw, as YAML does not join surrogate pairs.
_ESCAPED = re.compile(r"[\x7f-\uffff]")


def stable_json(value: Mapping[str, Any]) -> bytes:
    text = json.dumps(_canonical(value), indent=2, sort_keys=True, ensure_ascii=False)
    return (_ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n").encode()


def _canonical(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {str(key): _canonical(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_canonical(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    # A database may hand back 3 for 3.0, and 0 for −0.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value
