"""Declares each setting once. Flags, validation, the editor schema and the table in the docs are made from this.

Every pytest run imports this module to add its options, so it imports only the standard library.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from math import isfinite
from types import UnionType
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

if TYPE_CHECKING:
    from cueline.model.messages import Message
    from cueline.model.scenario import Expect


@dataclass(frozen=True, slots=True)
class Setting:
    """The declaration of one setting."""

    default: Any
    help: str
    kind: Literal["data", "spec", "specs", "folder", "file", "checks", "messages"] = "data"
    """How a value is read. msgspec validates data against the field's type. A spec names an object, or is one."""
    expects: str = "true or false"
    """For data: completes the error message "'name' must be ..."."""
    bounds: Mapping[str, Any] = field(default_factory=dict)
    """Keywords of `msgspec.Meta`. For a tuple, they apply to each item."""
    is_valid: Callable[[Any], bool] | None = None
    """A condition that `bounds` cannot express."""
    merge: Literal["replace", "add", "by_key"] = "replace"
    """What a stronger layer does with the value of a weaker one."""
    one_of: str | None = None
    """Names a group of alternatives. A layer may set one of them, which replaces the others in weaker layers."""
    shapes_run: bool = True
    """Whether it can change what one run gives. If so, `--resume` plays again after it has changed."""
    for_judge: bool = False
    """Whether it also applies where a text is judged and no agent is called."""
    in_files: Literal["yes", "no", "name_only", "on_only"] = "yes"
    """Whether a scenario file may set it. The config and keywords always may."""
    flag: str | None = None
    """As the help shows it, such as "-j --jobs N". A switch also gets a `--no-` flag, and a tuple's flag repeats."""
    page: str | None = None
    """The page of the docs that says more."""
    name: str = ""
    type: Any = None
    """The field's type, without `None`."""

    @property
    def flag_names(self) -> list[str]:
        """The spellings of its flag. The long one is last."""
        return [word for word in (self.flag or "").split() if word.startswith("-")]

    @property
    def metavar(self) -> str | None:
        """What stands for the value in the help of its flag."""
        return "|".join(self.choices) or next((word for word in (self.flag or "").split() if word[0] != "-"), None)

    @property
    def choices(self) -> tuple[str, ...]:
        """The words that it allows, if it is one of a few."""
        return get_args(self.type) if get_origin(self.type) is Literal else ()

    @property
    def is_path(self) -> bool:
        """Whether it names a file or a folder."""
        return self.kind in ("file", "folder")

    @property
    def is_list(self) -> bool:
        """Whether it holds several values."""
        return get_origin(self.type) is tuple

    @property
    def flag_repeats(self) -> bool:
        """Whether each use of its flag gives one item or one key."""
        return self.is_list or self.merge == "by_key"

    def from_flag(self, given: Any) -> Any:
        """The value that the uses of its flag stand for, not yet validated. Raises `ValueError`."""
        if self.merge != "by_key" or given is None:
            return given
        pairs = [each.partition("=") for each in given]
        if not all(key.strip() and sign for key, sign, _ in pairs):
            # The text is not quoted, since it may be a secret.
            raise ValueError(f"{self.flag_names[-1]} takes KEY=VALUE. Write a key, then '=', then its value.")
        return {key.strip(): _json_or_text(text) for key, _, text in pairs}


def _json_or_text(text: str) -> Any:
    try:
        value = json.loads(text)
        # Python reads NaN and 1e999 too, which no request could carry.
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError):
        return text
    return value


def repeated_target_warning(given: Sequence[str], prefix: str = "--") -> str | None:
    """What to tell a user who gave several targets with the flag for one."""
    if len(set(given)) < 2:
        return None
    return f"{prefix}target is given more than once, and only the last counts. To play each, use {prefix}matrix."


def _setting(default: Any, help: str, **details: Any) -> Any:
    metadata = {"setting": Setting(default, help, **details)}
    return (
        field(default_factory=dict, metadata=metadata) if default == {} else field(default=default, metadata=metadata)
    )


_COUNT = {"bounds": {"ge": 1}, "expects": "a whole number, 1 or more"}
_REPEATS = {"shapes_run": False, "page": "repeats.md"}
_JUDGING = {"for_judge": True, "page": "judges.md"}
_ONE_KEY = "profiles.md#one-value-for-one-run"
_RECORDING = {"kind": "folder", "one_of": "recording", "in_files": "no", "page": "ci.md#record-and-replay"}


# ruff: noqa: RUF009
# fmt: off
@dataclass(frozen=True, slots=True, kw_only=True)
class SettingFields:
    """The fields of `Settings`. To add a setting, add a field here and run scripts/generate.py."""

    target: Any = _setting(
        None, "What to test, such as app.py:agent, openai:MODEL or a name from the config.",
        kind="spec", one_of="target", in_files="name_only", flag="--target SPEC", page="targets.md")
    matrix: tuple[Any, ...] = _setting(
        (), "Several targets, to play every scenario against each.", kind="specs", one_of="target",
        shapes_run=False, in_files="no", flag="--matrix SPEC", page="profiles.md#several-targets")
    judge: Any = _setting(
        "local", "What decides checks about meaning: local, SPEC or local+SPEC.",
        kind="spec", in_files="name_only", flag="--judge SPEC", **_JUDGING)
    user: Any = _setting(
        None, "The model that plays a simulated user where no answer fits: any target's spec, or a function.",
        kind="spec", in_files="name_only", flag="--user SPEC", page="simulation.md")
    jobs: int = _setting(
        8, "How many calls to targets, model judges and simulated users may run at once.",
        shapes_run=False, flag="-j --jobs N", page="ci.md", **_COUNT)
    runs: int = _setting(1, "How many times each scenario is played.", flag="--runs N", **_COUNT, **_REPEATS)
    pass_rate: float = _setting(
        1.0, "The share of runs that must pass, such as 0.8.", bounds={"gt": 0, "le": 1},
        expects="above 0 and at most 1, such as 0.8", one_of="threshold", flag="--pass-rate R", **_REPEATS)
    required: int | None = _setting(
        None, "The number of runs that must pass, in place of a share.",
        one_of="threshold", flag="--required N", **_COUNT, **_REPEATS)
    stop_early: bool = _setting(False, "Stop repeating once the outcome is certain.", flag="--stop-early", **_REPEATS)
    timeout: float = _setting(
        60.0, "The seconds allowed for each call.", bounds={"gt": 0}, is_valid=isfinite,
        expects="a number of seconds above 0", for_judge=True, flag="--timeout SECONDS")
    retries: int = _setting(
        2, "How often an HTTP request is sent again after a 429 or 5xx.", bounds={"ge": 0},
        expects="a whole number, 0 or more", shapes_run=False, for_judge=True, flag="--retries N")
    history: Literal["written", "actual"] = _setting(
        "written", "Which replies later turns see: those written in the file, or the agent's actual ones.",
        expects="'written' or 'actual'", flag="--history")
    initial_messages: tuple["Message", ...] = _setting(
        (), "Messages with a role and content, put before each scenario.", kind="messages")
    keep_going: bool = _setting(False, "Continue after a turn that did not pass.", flag="--keep-going")
    strict: bool = _setting(
        False, "Make a pass with a warning an error.",
        shapes_run=False, in_files="on_only", flag="--strict", page="prohibitions.md#warnings")
    known_tools: tuple[str, ...] = _setting(
        (), "Tools that the target has. A prohibition of any other tool gets a warning.", bounds={"pattern": r"\S"},
        expects="a list of names, such as [refund]", merge="add", flag="--known-tool NAME", page="prohibitions.md")
    parallel_turns: bool = _setting(
        False, "Play turns at the same time if their history is written in the file.",
        shapes_run=False, flag="--parallel-turns", page="ci.md#parallel-turns")
    unsure: Literal["report", "guess"] = _setting(
        "report", "When the judge cannot tell: report that, or take its best guess.",
        expects="'report' or 'guess'", flag="--unsure", **_JUDGING)
    unsure_band: tuple[float, float] | None = _setting(
        None, "The two scores between which the judge is unsure, in place of its own.", bounds={"ge": 0, "le": 1},
        is_valid=lambda band: band[0] < band[1],
        expects="two probabilities, the lower one first, such as [0.1, 0.9]", **_JUDGING)
    judge_votes: int = _setting(
        1, "How many times a model judge is asked. The majority decides.", bounds={"ge": 1, "le": 99},
        expects="a whole number from 1 to 99", flag="--judge-votes N", **_JUDGING)
    judge_prompt: str | None = _setting(
        None, "Instructions for a model judge.", bounds={"pattern": r"\S"}, expects="some text", **_JUDGING)
    judge_cache: bool = _setting(
        True, "Reuse verdicts from earlier runs.", shapes_run=False, flag="--judge-cache", **_JUDGING)
    labels: str | None = _setting(
        None, "A file of your own verdicts, which are used in place of the judge.", kind="file",
        shapes_run=False, for_judge=True, in_files="no", flag="--labels FILE", page="judges.md#labels")
    options: Mapping[str, Any] = _setting(
        {}, "Request parameters for a model, such as temperature.",
        expects="a mapping, such as {temperature: 0}", merge="by_key", flag="--option KEY=VALUE", page=_ONE_KEY)
    context: Mapping[str, Any] = _setting(
        {}, "Plain data for the agent, such as the signed-in user.",
        expects="a mapping, such as {user: ada}", merge="by_key", flag="--context KEY=VALUE", page=_ONE_KEY)
    around: Any = _setting(
        None, "A context manager to enter for each run.",
        kind="spec", in_files="no", flag="--around SPEC", page="state.md")
    record: str | None = _setting(
        None, "Record replies and verdicts in this folder.", flag="--record DIR", **_RECORDING)
    replay: str | None = _setting(
        None, "Play from the recordings in this folder, and call nothing.", flag="--replay DIR", **_RECORDING)
    record_missing: str | None = _setting(
        None, "Replay what is recorded in this folder, and record the rest.", flag="--record-missing DIR", **_RECORDING)
    label: str | None = _setting(
        None, "Your own name for the report, such as nightly or v2.1.", expects="text in quotes",
        shapes_run=False, in_files="no", flag="--label TEXT", page="reports.md#when-and-from-what")
    always: tuple["Expect", ...] = _setting(
        (), "Checks for every turn. They do not count as a scenario's own check.", kind="checks", merge="add")
    at_end: tuple["Expect", ...] = _setting(
        (), "Checks for each whole conversation, as one long turn. They count as a scenario's own.",
        kind="checks", merge="add", in_files="no", page="logs.md#checks-on-the-whole-conversation")
# fmt: on


SETTINGS: dict[str, Setting] = {
    each.name: replace(
        each.metadata["setting"],
        name=each.name,
        type=get_args(each.type)[0] if isinstance(each.type, UnionType) else each.type,
    )
    for each in fields(SettingFields)
}
"""Each declaration, by the setting's name."""
