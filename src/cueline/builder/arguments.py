"""Validates the arguments of the builder's methods, and finds the line of the user's code that called them."""

import os
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import FrameType

from cueline.formats.paths import name_in_project
from cueline.formats.source import file_bytes
from cueline.model.scenario import Location
from cueline.support.disk import NotUtf8, utf8_text


class MissingFile(FileNotFoundError, ValueError):
    """A missing file. Callers can catch it as `FileNotFoundError`, or as `ValueError` like other builder mistakes."""


def caller(root: Path) -> tuple[Location, str]:
    """Returns the location and the name of the function that called into this package."""
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    file = frame.f_code.co_filename
    name = file if file.startswith("<") else name_in_project(Path(file), root)
    return Location(name, frame.f_lineno), frame.f_code.co_qualname


def some_text(text: object, what: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"{what} must be a str, not {type(text).__name__}.")
    if not text.strip():
        raise ValueError(f"{what} is blank. Write some text.")
    return text


def some_texts(texts: tuple[object, ...], what: str) -> list[str]:
    """Returns one or more texts that are not blank. They may be given one by one, or as a single collection."""
    only = texts[0] if len(texts) == 1 else None
    items = list(only if isinstance(only, Iterable) and not isinstance(only, str | bytes | Mapping) else texts)
    if not items:
        raise ValueError(f"{what} is missing. Give at least one.")
    return [some_text(item, what) for item in items]


def text_in(path: str | os.PathLike[str]) -> str:
    """Returns the trimmed text of a UTF-8 file. Raises `ValueError` if it is unreadable or empty."""
    if isinstance(path, str):
        some_text(path, "the path")
    try:
        text = utf8_text(file_bytes(Path(path), str(path))).strip()
    except FileNotFoundError:
        raise MissingFile(f"there is no file {Path(path).absolute()}. Check the path.") from None
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}. Give the path of a text file.") from None
    except NotUtf8 as error:
        raise ValueError(f"{path}: {error}") from None
    if not text:
        raise ValueError(f"{path} is empty. Write the text in it.")
    return text
