"""One scenario's recording, and its file. These structs are a stored format."""

import re
from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from cueline.model.judge import StoredVerdict
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome
from cueline.support.disk import replace_file, utf8_text
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped

FORMAT = 1
SUFFIX = ".recording.json"
Mode = Literal["record", "replay", "record_missing"]


class Miss(TargetError):
    """The recording does not have what this run needs."""

    def __init__(self, what: str) -> None:
        super().__init__(f"replay miss: {what}. Record it with --record-missing.")


class Late(Struct):
    """The whole reply, as it stood after more of it came."""

    waited: float
    looks: int
    """How often the run had looked without waiting since then. This orders it among the checks."""
    reply: Reply


class RecordedTurn(Struct, omit_defaults=True, kw_only=True):
    history: list[Any] = []
    """What was added to the history since the previous input."""
    input: Any
    reply: Reply | None = None
    error: str | None = None
    late: list[Late] = []
    waited: float | None = None
    """For how long more was listened for, if the target can say more."""


class Judged(Struct):
    key: str
    criterion: str
    verdict: StoredVerdict


class RecordedRun(Struct, omit_defaults=True, kw_only=True):
    number: int
    stateful: bool = False
    tools: list[str] | None = None
    """The names of the target's tools, if they were known."""
    replaced_target: bool = False
    """`around` yielded another target than the one that was named."""
    error: str | None = None
    masked: Outcome | None = None
    """The run's outcome, if a secret was masked in it. Checks on the masked text could come out otherwise."""
    masked_checks: str | None = None
    """With `masked`: a hash of the checks that saw the real text."""
    turns: list[RecordedTurn] = []
    verdicts: list[Judged] = []


class Recording(Struct, kw_only=True):
    """The content of one recording file."""

    format: int = FORMAT
    id: str
    name: str
    """What results call the target."""
    target: dict[str, Any]
    judge: dict[str, Any]
    given: dict[str, Any]
    """The context, options and canned tools."""
    runs: list[RecordedRun]


class _Versioned(Struct):
    format: int


def path_of(folder: Path, id: str) -> Path:
    """The hash keeps ids apart that differ only in signs or letter case, which a file system may not."""
    words = "-".join(re.findall(r"[a-z0-9]+", id.lower().replace(".cue.", ".")))[-60:].strip("-")
    return folder / f"{words or 'scenario'}-{sha256(id.encode('utf-8', 'replace')).hexdigest()[:10]}{SUFFIX}"


def read_recording(path: Path) -> Recording | None:
    """`None` if there is no such file. Raises `TargetError` if it cannot be read."""
    try:
        content = utf8_text(path.read_bytes())
        if (version := msgspec.json.decode(content, type=_Versioned).format) != FORMAT:
            raise TargetError(f"{path.name} is a recording of format {version}. Upgrade cueline to read it.")
        return msgspec.json.decode(content, type=Recording)
    except FileNotFoundError:
        return None
    except (OSError, ValueError, msgspec.DecodeError) as error:
        raise TargetError(f"the recording {path.name} cannot be read: {error}. Delete it, and record again.") from None


def difference(what: str, recorded: Any, now: Any) -> str:
    """Goes down to the first value that differs, and shows the place where long texts part."""
    if isinstance(recorded, dict) and isinstance(now, dict):
        key = next(key for key in recorded | now if differs(recorded.get(key, ...), now.get(key, ...)))
        return difference(f"{what}.{key}", recorded.get(key), now.get(key))
    if isinstance(recorded, list) and isinstance(now, list) and len(recorded) == len(now):
        index = next(index for index, pair in enumerate(zip(recorded, now, strict=True)) if differs(*pair))
        return difference(f"{what}[{index}]", recorded[index], now[index])
    texts = json_text(recorded), json_text(now)
    same = next(
        (index for index, (one, other) in enumerate(zip(*texts, strict=False)) if one != other), min(map(len, texts))
    )
    was, is_now = (clipped(f"…{text[same - 60 :]}" if same > 100 else text) for text in texts)
    return f"{what} was {was}, and is now {is_now}"


def differs(one: Any, other: Any) -> bool:
    """As JSON, where `true` is not `1`."""
    return msgspec.json.encode(one, order="sorted", enc_hook=repr) != msgspec.json.encode(
        other, order="sorted", enc_hook=repr
    )


class RecordingFile:
    """Reads and writes one scenario's recording.

    `wanted` has no runs, and describes what is being played now. If it leaves out a key of the target or the judge,
    the user did not name that, and any recorded value will do.
    """

    def __init__(self, folder: Path, mode: Mode, wanted: Recording) -> None:
        self.mode = mode
        self.wanted = wanted
        self._path = path_of(folder, wanted.id)
        self._found: Recording | None = None
        self._made: dict[int, RecordedRun] = {}

    def run(self, number: int) -> RecordedRun:
        """Raises `Miss`."""
        self._found = self._found or read_recording(self._path)
        if self._found is None:
            raise Miss(f"this scenario has no recording in {self._path.parent}")
        if change := self._change():
            raise Miss(change)
        if (run := next((run for run in self._found.runs if run.number == number), None)) is None:
            raise Miss(f"run {number} was not recorded")
        return run

    @property
    def recorded_name(self) -> str:
        return self._found.name if self._found else ""

    @property
    def judge_change(self) -> str | None:
        return _named_change("the judge", self._found.judge, self.wanted.judge) if self._found else None

    def _change(self) -> str | None:
        assert self._found is not None
        for key in self._found.given | self.wanted.given:
            if differs(was := self._found.given.get(key, {}), now := self.wanted.given.get(key, {})):
                return difference(key, was, now)
        return _named_change("the target", self._found.target, self.wanted.target)

    def keep(self, run: RecordedRun) -> None:
        self._made[run.number] = run

    def save(self) -> None:
        """Raises `OSError`."""
        made, self._made = self._made, {}
        if made:
            recording = msgspec.structs.replace(self.wanted)
            if self._found and not self._change():
                recording.name = recording.name or self._found.name
                recording.target = self._found.target | recording.target
                if self.judge_change:
                    earlier = [msgspec.structs.replace(run, verdicts=[]) for run in self._found.runs]
                else:
                    earlier, recording.judge = self._found.runs, self._found.judge | recording.judge
                made = {run.number: run for run in earlier} | made
            recording.runs = [made[number] for number in sorted(made)]
            replace_file(self._path, _encoded(recording))

    def release(self) -> None:
        self._found = None


def _encoded(recording: Recording) -> bytes:
    data = msgspec.to_builtins(recording)
    for turn in (turn for run in data["runs"] for turn in run.get("turns", ())):
        for holder in (turn, *turn.get("late", ())):
            if reply := holder.get("reply"):
                holder["reply"] = {key: value for key, value in reply.items() if value is not None or key == "text"}
    return msgspec.json.format(msgspec.json.encode(data), indent=2) + b"\n"


def _named_change(what: str, recorded: Mapping[str, Any], named: Mapping[str, Any]) -> str | None:
    for key, value in named.items():
        was = recorded.get(key)
        # An object has only a name, which is the end of the spec that the command finds it by.
        if key == "spec" and (":" in str(was)) != (":" in str(value)):
            was, value = str(was).rpartition(":")[2], str(value).rpartition(":")[2]
        if differs(was, value):
            return difference(f"{what}'s {key}", was, value)
    return None
