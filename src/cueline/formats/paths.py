"""Finds the project that a file belongs to, so that ids do not depend on the working folder."""

import os
from pathlib import Path

from cueline.support.disk import exists, real_path

_MARKERS = ("cueline.toml", "pyproject.toml", ".git")


def project_root(path: str | os.PathLike[str]) -> Path:
    """The nearest folder at or above `path` that has a config or a repository, or else the working folder."""
    start = real_path(path)
    for folder in (start, *start.parents):
        if any(exists(folder / marker) for marker in _MARKERS):
            return folder
    return Path.cwd()


def boundary(folder: Path, root: Path) -> Path:
    """What a scenario may read. One from outside this project is confined to its own, or else to its folder."""
    return next(each for each in (root, project_root(folder), folder) if folder.is_relative_to(each))


def name_in_project(path: Path, root: Path) -> str:
    try:
        return writable_name(os.path.relpath(path, root).replace(os.sep, "/"))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return writable_name(path.as_posix())


def writable_name(name: str) -> str:
    """A name that is not in the system's encoding arrives with lone surrogates, which no report could hold."""
    return name if name.isascii() else name.encode("utf-8", "backslashreplace").decode()
