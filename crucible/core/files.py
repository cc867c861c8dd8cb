"""Atomic file replacement."""

import os
from pathlib import Path
from uuid import uuid4


def write_atomically(path: Path, data: bytes) -> None:
    """Replace `path` with `data`, so that a crash or a concurrent writer never leaves a partial file."""
    temporary_path = path.with_name(f".{uuid4().hex}.partial")
    file = temporary_path.open("wb")
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
