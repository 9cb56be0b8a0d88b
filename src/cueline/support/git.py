"""Finds the commit that a folder has checked out."""

import re
from contextlib import suppress
from pathlib import Path

_HASH = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


def commit_of(folder: Path) -> str | None:
    """The hash of HEAD, or `None` if the folder is in no repository or that has no commit yet."""
    with suppress(OSError, ValueError):
        for top in (folder, *folder.parents):
            if (top / ".git").exists():
                head = _head_from_files(top / ".git")
                return head if _HASH.fullmatch(head) else None
    return None


def _head_from_files(git: Path) -> str:
    """Reading is quicker than starting git, and works in a container that lacks git or does not own the checkout."""
    if git.is_file():  # A linked work tree, or a submodule.
        git = git.parent / _text(git).removeprefix("gitdir: ")
    head, shared = _text(git / "HEAD"), git / _text(git / "commondir")
    if (shared / "reftable").is_dir():
        return _head_from_git(git)
    if not head.startswith("ref: "):
        return head
    branch = head.removeprefix("ref: ")
    packed = (row.split()[0] for row in _text(shared / "packed-refs").splitlines() if row.endswith(f" {branch}"))
    return _text(shared / branch) or next(packed, "")


def _head_from_git(git: Path) -> str:
    import subprocess

    command = ["git", "--git-dir", str(git), "rev-parse", "--verify", "HEAD"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="surrogateescape").strip() if file.is_file() else ""
