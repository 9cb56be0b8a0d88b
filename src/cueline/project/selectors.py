"""Arguments of the form `FILE::NAME`, which pick scenarios out of a file."""

import os
from collections.abc import Sequence
from pathlib import Path

from cueline.model.scenario import Scenario
from cueline.support.disk import exists, is_file, is_folder, real_path
from cueline.support.errors import UsageError, suggestion


class Selectors:
    """The paths on a command line, and the scenario names that follow `::` in them."""

    def __init__(self, arguments: Sequence[str]) -> None:
        self.paths: list[Path] = []
        self._names: dict[str, list[str]] = {}
        self._whole: list[Path] = []
        for argument in arguments or ["."]:
            path, name = _split(argument)
            self.paths.append(path)
            if name is None:
                self._whole.append(real_path(path))
            elif is_folder(path):
                raise UsageError(f"'{path}' is a folder, so '::' cannot follow it. Name a file, or use -k.")
            else:
                self._names.setdefault(os.path.realpath(path), []).append(name)

    def among(self, scenarios: list[Scenario], file: str) -> list[Scenario]:
        """Those of one file's scenarios that were asked for. A name without `[row]` takes every row."""
        if not self._names or (real := os.path.realpath(file)) not in self._names:
            return scenarios
        known = {scenario.id.removeprefix(f"{scenario.source.file}::"): scenario for scenario in scenarios}
        picked: set[str] = set()
        for name in self._names[real]:
            found = [name] if name in known else [each for each in known if each.startswith(f"{name}[")]
            if not found:
                raise UsageError(f"{Path(file)} has no scenario named '{name}'. {suggestion(name, known)}")
            picked.update(found)
        if any(map(Path(real).is_relative_to, self._whole)):
            return scenarios
        return [scenario for name, scenario in known.items() if name in picked]


def _split(argument: str) -> tuple[Path, str | None]:
    """Both a path and a name may hold `::`, so the path ends where a file is found."""
    if "::" not in argument or exists(argument):
        return Path(argument), None
    cuts = [place for place in range(len(argument)) if argument.startswith("::", place)]
    cut = next((place for place in cuts if is_file(argument[:place])), cuts[0])
    return Path(argument[:cut]), argument[cut + 2 :]
