"""Finds config files, and reads their TOML."""

import tomllib
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

from cueline.formats.spaces import spaced_toml
from cueline.support.disk import NotUtf8, exists, is_file, utf8_text
from cueline.support.errors import UsageError


class Written(NamedTuple):
    """A config file, with its text and cueline's table in it."""

    file: Path
    text: str
    table: dict[str, Any]


def configs_from(start: Path) -> Iterator[Written]:
    """The configs at or above the folder, nearest first, up to a repository's root."""
    for folder in (start, *start.parents):
        for file in (folder / "cueline.toml", folder / "pyproject.toml"):
            if is_file(file) and (written := config_in(file)):
                yield written
        if exists(folder / ".git"):
            return


def config_in(file: Path) -> Written | None:
    """Read one config file. Returns `None` for a pyproject.toml without `[tool.cueline]`."""
    try:
        text = spaced_toml(utf8_text(file.read_bytes()))
        document = tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"{file}: the config cannot be read: {error.strerror}.") from None
    except NotUtf8 as error:
        raise UsageError(f"{file}: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{file}: this is not valid TOML: {error}.") from None
    except RecursionError:
        raise UsageError(f"{file}: the config is nested too deeply. Flatten it.") from None
    _refuse_near_miss(document, file)
    tools = document.get("tool")
    table = tools.get("cueline") if isinstance(tools, dict) else None
    if file.name != "pyproject.toml":
        if table is None:
            table = document
        elif strays := [
            key
            for key, value in document.items()
            if not isinstance(value, dict) or key in ("targets", "checks", "prices", "limits", "profiles")
        ]:
            raise UsageError(f"{file.name}: '{strays[0]}' stands outside [tool.cueline]. Move it inside.")
    if not isinstance(table, dict | None):
        raise UsageError(f"{file.name}: 'tool.cueline' must be a table. Write [tool.cueline] above the settings.")
    return None if table is None else Written(file, text, table)


def _refuse_near_miss(document: Mapping[str, Any], file: Path) -> None:
    """Refuse a misspelt `[tool.cueline]`. It would be ignored, and the checks of its `always` would not run."""
    headers = [name for name in document if name.lower() == "cueline"]
    for outer, tools in document.items():
        if outer.lower() in ("tool", "tools") and isinstance(tools, dict):
            headers += [
                f"{outer}.{name}" for name in tools if get_close_matches(name.lower(), ["cueline"], cutoff=0.85)
            ]
    for header in headers:
        if header != "tool.cueline":
            raise UsageError(f"{file.name}: [{header}] is not read. Write it in lower case, as [tool.cueline].")
