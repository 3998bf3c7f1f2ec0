import hashlib
import json


def digest(*parts: object) -> str:
    """A short name for JSON values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]
