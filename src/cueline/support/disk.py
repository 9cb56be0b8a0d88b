"""Looks at paths, reads files as text, and writes them whole."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cueline.support.errors import UsageError

# For a path that a user named. `Path`'s own methods raise if it is too long, forbidden or a loop of links.
exists, is_file, is_folder = os.path.exists, os.path.isfile, os.path.isdir


def real_path(path: str | os.PathLike[str]) -> Path:
    """The absolute path, with links resolved."""
    return Path(os.path.realpath(path))


class NotUtf8(ValueError):
    """A file is not UTF-8 text. `line` has the first bad byte."""

    def __init__(self, line: int) -> None:
        super().__init__("this file is not UTF-8 text. Save it as UTF-8.")
        self.line = line


def utf8_text(content: bytes) -> str:
    """Decode a file, without its byte-order mark and with plain line ends. Raises `NotUtf8`."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise NotUtf8(error.object.count(b"\n", 0, error.start) + 1) from None
    # UTF-16 with no byte-order mark can be valid UTF-8.
    if "\0" in text:
        raise NotUtf8(text.count("\n", 0, text.index("\0")) + 1)
    return with_plain_line_ends(text)


def with_plain_line_ends(text: str) -> str:
    """The text with LF in place of CRLF and CR."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def create_file(path: Path, text: str) -> None:
    """Write a new file, or raise `FileExistsError`. If writing fails, the partial file is deleted."""
    file = path.open("xb")
    try:
        with file:
            file.write(text.encode())
    except OSError:
        path.unlink()
        raise


def replace_file(path: Path, content: bytes) -> None:
    """Write a file atomically: a reader sees the old file or the new one, never half of one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".cueline-{os.urandom(6).hex()}.tmp")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def require_writable_folder(folder: Path) -> None:
    """Make the folder if needed. Raises `UsageError` if it cannot be written to."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UsageError(f"cannot make the folder {folder}: {error.strerror}. Name another.") from None
    if not os.access(folder, os.W_OK):
        raise UsageError(f"the folder {folder} is read-only. Name another.")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes that ask for the same folder waiting, where the system can lock a folder."""
    with ExitStack() as stack:
        with suppress(ImportError, OSError):
            import fcntl

            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
