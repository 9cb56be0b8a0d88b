"""Finds the project that a file belongs to, so that ids do not depend on the working folder."""

import os
from pathlib import Path

from cueline.support.disk import exists, real_path

_MARKERS = ("cueline.toml", "pyproject.toml", ".git")


def project_root(path: str | os.PathLike[str]) -> Path:
    """Returns the nearest folder at or above `path` with a config or a repository, or else the working folder."""
    start = real_path(path)
    for folder in (start, *start.parents):
        if any(exists(folder / marker) for marker in _MARKERS):
            return folder
    return Path.cwd()


def boundary(folder: Path, root: Path) -> Path:
    """Returns the folder within which a scenario may read files: its project's root, or else its own folder."""
    return next(each for each in (root, project_root(folder), folder) if folder.is_relative_to(each))


def name_in_project(path: Path, root: Path) -> str:
    """Returns the path relative to `root` with forward slashes, as ids and reports show it."""
    try:
        return writable_name(os.path.relpath(path, root).replace(os.sep, "/"))
    except ValueError:  # On Windows, no relative path leads to another drive.
        return writable_name(path.as_posix())


def writable_name(name: str) -> str:
    """Escapes the lone surrogates of a wrongly encoded file name, because a report cannot store them."""
    return name if name.isascii() else name.encode("utf-8", "backslashreplace").decode()
