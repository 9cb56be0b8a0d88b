"""The file that holds one scenario's recording against one target. These structs are a stored format."""

import re
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from cueline.model.judging.judge import StoredVerdict
from cueline.model.messages import Reply
from cueline.model.verdict import Outcome
from cueline.support.disk import utf8_text
from cueline.support.errors import TargetError
from cueline.support.plain import json_text
from cueline.support.secrets import clipped, without_secrets
from cueline.users.simulated import Utterance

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
    said: list[Utterance | str] = []
    """Each answer of the simulated user's model, or the error that it gave."""
    first_state: list[Any] = []
    """One item if the state before the first turn was asked for."""

    @property
    def has_error(self) -> bool:
        """Whether the target or the judge gave no answer at some point, as in an outage."""
        statuses = [turn.reply.response["status"] for turn in self.turns if turn.reply and turn.reply.response]
        return (
            self.error is not None
            or any(turn.error is not None for turn in self.turns)
            or any(isinstance(each, str) for each in self.said)
            or any(status == 429 or status >= 500 for status in statuses)
            or any(each.verdict.outcome is Outcome.ERROR for each in self.verdicts)
        )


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


def has_changed(recorded: Any, now: Any) -> bool:
    """Like `differs`, for a masked `now`. An older recording may hold in the clear what is masked today."""
    return differs(recorded, now) and differs(without_secrets(recorded), now)


def differs(one: Any, other: Any) -> bool:
    """As JSON, where `true` is not `1`."""
    return msgspec.json.encode(one, order="sorted", enc_hook=repr) != msgspec.json.encode(
        other, order="sorted", enc_hook=repr
    )


def encoded(recording: Recording) -> bytes:
    """The file's content, laid out for a reviewer to read."""
    data = msgspec.to_builtins(recording)
    for turn in (turn for run in data["runs"] for turn in run.get("turns", ())):
        for holder in (turn, *turn.get("late", ())):
            if reply := holder.get("reply"):
                holder["reply"] = {key: value for key, value in reply.items() if value is not None or key == "text"}
    return msgspec.json.format(msgspec.json.encode(data), indent=2) + b"\n"
