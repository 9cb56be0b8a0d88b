"""Remembers what did not pass in a project's last run, in a file of the user's cache."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from hashlib import sha256

import msgspec

from cueline.model.results import ScenarioResult
from cueline.model.scenario import Scenario
from cueline.model.verdict import Outcome
from cueline.project.config import Project
from cueline.project.matrix import Pairing
from cueline.project.suite import Entry
from cueline.support.cache import cache_dir
from cueline.support.disk import replace_file
from cueline.support.errors import UsageError
from cueline.support.secrets import redact

_Failures = dict[str, list[str]]
"""By the id of each scenario that did not pass, the targets of its matrix that need not play it again."""


class LastFailed:
    """Selects what did not pass last time, and keeps what does not pass this time."""

    def __init__(self, project: Project) -> None:
        self._path = cache_dir() / "last-failed" / f"{sha256(os.fsencode(project.root)).hexdigest()[:24]}.json"
        self._earlier: _Failures = {}
        """Empty unless `select` was called. What it then leaves unplayed must not be forgotten."""

    def select(self, entries: Sequence[Entry | Pairing]) -> list[Entry | Pairing]:
        """The entries to play again, and unreadable files. Raises `UsageError` if there are none."""
        try:
            self._earlier = msgspec.json.decode(self._path.read_bytes(), type=_Failures)
        except (OSError, ValueError, msgspec.DecodeError):
            why = "no earlier run of this project is known"
        else:
            if selected := [entry for entry in entries if self._is_wanted(entry)]:
                return selected
            why = "what did not pass in the last run is not among these scenarios and targets"
            why = why if self._earlier else "nothing failed in the last run"
        raise UsageError(f"nothing to run: {why}. Leave out --last-failed to play them all.")

    def _is_wanted(self, entry: Entry | Pairing) -> bool:
        if isinstance(entry, ScenarioResult):
            return True
        scenario, target = (entry, None) if isinstance(entry, Scenario) else (entry.scenario, entry.target.name)
        if _key(f"{scenario.source.file}::") in self._earlier:  # Its file could not be read.
            return True
        passed = self._earlier.get(_key(scenario.id))
        return passed is not None and target not in passed

    def keep(self, results: Iterable[ScenarioResult]) -> None:
        """Replaces the memory of the last run, unless this one had nothing to play."""
        if not (results := list(results)):
            return
        fine = (Outcome.PASSED, Outcome.SKIPPED)
        played = {_key(id) for each in results for id in (each.id, f"{each.file}::")} if self._earlier else set()
        failures = {id: passed for id, passed in self._earlier.items() if id not in played}
        for id in {_key(each.id) for each in results if each.outcome not in fine}:
            failures[id] = list(self._earlier.get(id, ()))
        for each in results if failures else ():
            if each.outcome in fine and (id := _key(each.id)) in failures:
                failures[id].append(each.target)
        # A read-only cache must not change a run's outcome.
        with suppress(OSError):
            replace_file(self._path, msgspec.json.encode(failures))


def _key(id: str) -> str:
    """An id may hold a secret from a row of examples, or a file name that is not UTF-8."""
    return redact(id).encode("utf-8", "backslashreplace").decode()
