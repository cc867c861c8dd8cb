"""Hashing, Unicode repair and step splitting."""

import hashlib
import json
import re
from functools import lru_cache

_encode_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), check_circular=False).encode


def compute_digest(value: object, length: int = 24) -> str:
    """Return the first `length` hex digits of the SHA-256 of `value` as compact JSON with sorted keys."""
    return hashlib.sha256(_encode_json(value).encode()).hexdigest()[:length]


def replace_surrogates(text: str) -> str:
    """Replace each unpaired surrogate, which JSON can hold and UTF-8 cannot, with U+FFFD."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


@lru_cache(maxsize=4096)
def split_steps(text: str, separator: str) -> tuple[str, ...]:
    """Split `text` after each `separator` that follows non-blank text. Each step keeps its separator."""
    return tuple(re.findall(rf"\s*\S.*?(?:{re.escape(separator)}|\Z)", text.rstrip(), re.DOTALL))
