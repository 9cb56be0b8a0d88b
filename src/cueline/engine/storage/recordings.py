"""Finds, reads and writes a scenario's recordings in a folder.

The target that was recorded last has the scenario's own file name. Each other target has that name with a hash added.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from cueline.engine.storage.recording_file import (
    SUFFIX,
    Miss,
    Mode,
    RecordedRun,
    Recording,
    difference,
    encoded,
    has_changed,
    path_of,
    read_recording,
)
from cueline.support.disk import locked, replace_file
from cueline.support.errors import TargetError


class ScenarioRecording:
    """The recording of one scenario against one target.

    `wanted` has no runs, and describes what is being played now. If it leaves out a key of the target or the judge,
    the user did not name that, and any recorded value will do.

    With `by_name`, only a recording under the same target's name will do. The targets of a matrix may differ in
    nothing that is recorded, such as a header, and one must not pass on the replies of another.
    """

    def __init__(self, folder: Path, mode: Mode, wanted: Recording, *, by_name: bool = False) -> None:
        self._by_name = by_name
        self.mode = mode
        self.wanted = wanted
        self._latest = path_of(folder, wanted.id)
        self._found: Recording | None = None
        self._made: dict[int, RecordedRun] = {}

    def run(self, number: int) -> RecordedRun:
        """The recorded run with this number. Raises `Miss`."""
        self._found = self._found or self._find()
        if self._found is None:
            whose = f" of '{self.wanted.name}'" if self._by_name else ""
            raise Miss(f"this scenario has no recording{whose} in {self._latest.parent}")
        if change := _change(self._found, self.wanted):
            raise Miss(change)
        if (run := next((run for run in self._found.runs if run.number == number), None)) is None:
            raise Miss(f"run {number} was not recorded")
        return run

    @property
    def recorded_name(self) -> str:
        """What results call the recorded target."""
        return self._found.name if self._found else ""

    @property
    def judge_change(self) -> str | None:
        """How the judge has_changed from the one whose verdicts were recorded."""
        return _named_change("the judge", self._found.judge, self.wanted.judge) if self._found else None

    def keep(self, run: RecordedRun, *, is_only_run: bool) -> None:
        """Takes a finished run. One of several also goes to a draft file at once, so that a kill cannot lose it."""
        self._made[run.number] = run
        if not is_only_run:
            # If the folder cannot be written, `save` will say so.
            with suppress(OSError), _draft_of(self._latest).open("ab", buffering=0) as draft:
                draft.write(b"\n" + msgspec.json.encode(replace(self.wanted, runs=[run])))

    def save(self, *, is_whole: bool = True) -> list[int]:
        """Writes the new runs. Gives the numbers of those for which an earlier run was kept. Raises `OSError`."""
        made, self._made, found, self._found = self._made, {}, self._found, None
        if not made:
            return []
        new = replace(self.wanted, runs=[made[number] for number in sorted(made)])
        if found and not _change(found, new):
            new = replace(new, name=new.name or found.name, target=found.target | new.target)
            new = new if _identity(new) == _identity(found) else replace(new, name=found.name, target=found.target)
        with locked(self._latest.parent):
            drafts = _drafts(self._latest)
            # Those of this target that are not among the new runs are from a process that was killed.
            for draft in drafts:
                if _identity(draft) != _identity(new) or draft.runs[0].number not in made:
                    self._write(draft, keeps_others=True)
            kept = self._write(new, keeps_others=self.mode != "record" or not is_whole)
            if drafts:
                _draft_of(self._latest).unlink(missing_ok=True)
        return kept

    def _write(self, new: Recording, *, keeps_others: bool) -> list[int]:
        """Each step leaves every earlier recording whole, in case the process is killed."""
        latest, own_path = _read_or_none(self._latest), self._path_for(new)
        old = latest if latest and _identity(latest) == _identity(new) else _read_or_none(own_path)
        merged, kept = _merged(old, new, keeps_others=keeps_others)
        if len(kept) == len(new.runs):
            return kept
        if latest and old is not latest:
            if all(run.has_error for run in merged.runs):
                # A replay with no target named must not go from a good recording to one of an outage.
                replace_file(own_path, encoded(merged))
                return kept
            replace_file(self._path_for(latest), encoded(latest))
        replace_file(self._latest, encoded(merged))
        own_path.unlink(missing_ok=True)
        return kept

    def _find(self) -> Recording | None:
        latest, drafts = read_recording(self._latest), _drafts(self._latest)
        if self._by_name:
            drafts = [each for each in drafts if each.name == self.wanted.name]
            latest = latest if latest and latest.name == self.wanted.name else None
        found = next(self._candidates(latest, drafts), latest)
        for draft in drafts:
            if found is None or _identity(draft) == _identity(found):
                found = _merged(found, draft, keeps_others=True)[0]
        return found

    def _candidates(self, latest: Recording | None, drafts: list[Recording]) -> Iterator[Recording]:
        """The best first. The same target may have been named in another way, or by a variable that is not set now."""
        if latest and (not self.wanted.target or _identity(latest) == _identity(self.wanted)):
            yield latest
        if own := read_recording(self._path_for(self.wanted)):
            yield own
        others = map(_read_or_none, _other_paths(self._latest)) if self.mode == "replay" else ()
        for each in sorted(filter(None, (latest, *others, *drafts)), key=lambda each: each.name != self.wanted.name):
            if self._by_name and each.name != self.wanted.name:
                return
            if not _named_change("the target", each.target, self.wanted.target):
                yield each

    def _path_for(self, recording: Recording) -> Path:
        name = self._latest.name.removesuffix(SUFFIX)
        return self._latest.with_name(f"{name}.{sha256(_identity(recording)).hexdigest()[:8]}{SUFFIX}")


def _identity(recording: Recording) -> bytes:
    """What tells one target from another. A target whose options change is still the same one."""
    named = [recording.target.get(key) for key in ("spec", "model", "around")]
    # With `around`, the name depends on what that yields, which is not known before a run.
    return msgspec.json.encode([*named, recording.target.get("name") if named[-1] else recording.name])


def _merged(old: Recording | None, new: Recording, *, keeps_others: bool) -> tuple[Recording, list[int]]:
    """`new` over `old`, except where that would put an error in place of a good run. Gives those numbers too."""
    if old is None:
        return new, []
    good = {run.number: run for run in old.runs if not run.has_error}
    kept = [run.number for run in new.runs if run.has_error and run.number in good]
    if _change(old, new):
        # Runs with other inputs cannot share a file.
        return (old, [run.number for run in new.runs]) if good and all(r.has_error for r in new.runs) else (new, [])
    earlier = old.runs if keeps_others else [good[number] for number in kept]
    judge = old.judge | new.judge if keeps_others else new.judge
    if _named_change("the judge", old.judge, new.judge):
        earlier, judge = [replace(run, verdicts=[]) for run in earlier], new.judge
    runs = {run.number: run for run in earlier} | {run.number: run for run in new.runs if run.number not in kept}
    return replace(new, judge=judge, runs=[runs[number] for number in sorted(runs)]), kept


def _change(recorded: Recording, wanted: Recording) -> str | None:
    for key in recorded.given | wanted.given:
        if has_changed(was := recorded.given.get(key, {}), now := wanted.given.get(key, {})):
            return difference(key, was, now)
    return _named_change("the target", recorded.target, wanted.target)


def _named_change(what: str, recorded: Mapping[str, Any], named: Mapping[str, Any]) -> str | None:
    for key, value in named.items():
        was = recorded.get(key)
        # An object has only a name, which is the end of the spec that the command finds it by.
        if key == "spec" and (":" in str(was)) != (":" in str(value)):
            was, value = str(was).rpartition(":")[2], str(value).rpartition(":")[2]
        if has_changed(was, value):
            return difference(f"{what}'s {key}", was, value)
    return None


def _read_or_none(path: Path) -> Recording | None:
    try:
        return read_recording(path)
    except TargetError:
        return None


def _draft_of(latest: Path) -> Path:
    return latest.with_name(f".{latest.name.removesuffix(SUFFIX)}.draft")


def _drafts(latest: Path) -> list[Recording]:
    """The runs that are not saved yet, each as a recording of its own. A kill may have left half a line."""
    try:
        lines = _draft_of(latest).read_bytes().split(b"\n")
    except OSError:
        return []
    drafts = []
    for line in filter(None, lines):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):
            drafts.append(msgspec.json.decode(line, type=Recording))
    return drafts


def _other_paths(latest: Path) -> list[Path]:
    try:
        names = _names_by_scenario(latest.parent, latest.parent.stat().st_mtime_ns)
    except OSError:
        return []
    return [latest.with_name(name) for name in names.get(latest.name.partition(".")[0], ()) if name != latest.name]


@lru_cache(maxsize=1)
def _names_by_scenario(folder: Path, _changed: int) -> dict[str, list[str]]:
    """Listed once, since a listing for each scenario would be quadratic."""
    names: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder)):  # noqa: PTH208
        if name.endswith(SUFFIX):
            names.setdefault(name.partition(".")[0], []).append(name)
    return names
