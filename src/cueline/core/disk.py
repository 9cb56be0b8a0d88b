"""Writes files whole."""

import os
from contextlib import suppress
from pathlib import Path

from cueline.core.errors import UsageError


def replace_file(path: Path, content: bytes) -> None:
    """A reader sees the old file or the new one, never half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".cueline-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def require_writable_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}. Name another.") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"the folder {folder} is read-only. Name another.")
