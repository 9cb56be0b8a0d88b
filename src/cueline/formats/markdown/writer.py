"""Writes a conversation as a Markdown scenario.

Each text is tested with the real reader, so that the reader's rules are not repeated here.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from cueline.checks.json.patterns import has_rule
from cueline.formats.markdown.keywords import STATEMENT_START
from cueline.formats.markdown.reader import read
from cueline.formats.source import Source
from cueline.model.scenario import Ask, Scenario
from cueline.support.errors import ScenarioError
from cueline.support.plain import json_text

_STRUCTURE = re.compile(rf"^\W*(?:#|---|\*\*\*|___|<!--|```|~~~)|^[\W\d_m]*{STATEMENT_START}", re.M)
_FENCED = re.compile(r"(```+)[^`\n]*\n(?:(?!\1).)*\n\1", re.S)
_NEEDS_ESCAPE = re.compile(r"[\x7f-\x9f\u2028\u2029\ufdd0\ufeff\ufffe\uffff]|(?<=\{)\{")


class WrittenCheck(NamedTuple):
    """A check as a file has it: the name in the heading, and the text below it."""

    name: str
    body: str = ""


@dataclass(slots=True)
class Exchange:
    """One user message, the agent's reply, and the checks on that reply."""

    said: str
    reply: str
    checks: list[WrittenCheck] = field(default_factory=list)
    said_before: Sequence[str] = ()
    """Messages of the user that got no reply of their own."""


class _Reading(NamedTuple):
    text: str | None
    """`None` if it breaks the scenario around it."""
    warned: bool = False


def write_scenario(name: str, exchanges: Sequence[Exchange], front_matter: Mapping[str, str] | None = None) -> str:
    """Returns the text of a scenario file. The values of `front_matter` must already be YAML."""
    messages = [text for each in exchanges for text in (*each.said_before, each.said, each.reply)]
    unused = _unused_prefix([*messages, *(check.body for each in exchanges for check in each.checks)])
    prefix = unused if any(_needs_prefix(text, unused) for text in messages) else ""
    blocks = [f"# {prefix}SCENARIO {' '.join(name.split())}"]
    for each in exchanges:
        blocks += [f"## {prefix}[USER]\n{_body(said, prefix)}" for said in (*each.said_before, each.said)]
        blocks.append(f"## {prefix}[AGENT]\n{_body(each.reply, prefix)}")
        blocks += [f"### {prefix}CHECK {check.name}\n{_check_body(check.body)}" for check in each.checks]
    return _file(blocks, front_matter)


def write_simulation(name: str, keys: Mapping[str, Any], front_matter: Mapping[str, str] | None = None) -> str:
    """Returns the text of a scenario file that has one simulation, with these keys."""
    lines = "".join(f"\n{key}: {one_line_json(value)}" for key, value in keys.items())
    return _file([f"# SCENARIO {' '.join(name.split())}", f"## [SIMULATE]{lines}"], front_matter)


def one_line_json(value: Any) -> str:
    """JSON that YAML reads as the same value, and in which nothing looks like a placeholder."""
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", json_text(value))


def as_value(argument: Any) -> Any:
    """An argument as a tool check must write it, so that it is not taken for a rule."""
    return ["Equals", argument] if has_rule(argument) else argument


def _file(blocks: Sequence[str], front_matter: Mapping[str, str] | None) -> str:
    settings = "".join(f"{key}: {value}\n" for key, value in (front_matter or {}).items())
    return (f"---\n{settings}---\n" if settings else "") + "\n\n".join(block.rstrip() for block in blocks) + "\n"


def survives(text: str) -> bool:
    """Whether this message is exactly the same after it is written to a Markdown file and read again."""
    prefix = _unused_prefix([text])
    return _read(_body(text, prefix), prefix).text == text


def read_back(text: str) -> list[Scenario]:
    """Reads a text exactly as a file is read; `parse` would also dedent it. Raises `ScenarioError`."""
    scenarios = read(text, source := Source("<chat>", "chat", Path.cwd(), Path.cwd()))
    if source.problems:
        raise ScenarioError(*source.problems)
    return scenarios


def _unused_prefix(texts: Sequence[str]) -> str:
    starts = "\n".join(re.sub(r"(?m)^\W+", "", _storable(text)) for text in texts).lower()
    words = (f"cue{number if number > 1 else ''}" for number in count(1))
    return next(f"{word} " for word in words if not re.search(rf"(?m)^{word}", starts))


def _needs_prefix(text: str, prefix: str) -> bool:
    bare, prefixed = _read(_body(text, ""), ""), _read(_body(text, prefix), prefix)
    return bare.text != prefixed.text or bare.warned > prefixed.warned


def _body(text: str, prefix: str) -> str:
    text = _storable(text)
    fenced = _in_fence(text, "verbatim")
    loaded = _read(text, prefix).text
    if loaded == text:
        return text
    if _read(fenced, prefix).text == text:
        return fenced
    # Neither is exact. Losing some white space is the smaller change.
    return loaded if loaded is not None and loaded.split() == text.split() else fenced


def _check_body(body: str) -> str:
    """Puts the body in a code fence if it could be read as structure. The reader removes that fence."""
    body = _storable(body)
    if not _STRUCTURE.search(body) or (_FENCED.fullmatch(body) and _read(body, "").text == body):
        return body
    return _in_fence(body)


def _storable(text: str) -> str:
    """Normalises line ends, and replaces NUL, which would make the reader refuse the file."""
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd")


def _in_fence(text: str, label: str = "") -> str:
    marks = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{marks}{label}\n{text}\n{marks}"


@lru_cache(maxsize=512)
def _read(body: str, prefix: str) -> _Reading:
    turn = f"## {prefix}[USER]\nHi\n\n## {prefix}[AGENT]\n{body}\n\n### {prefix}CHECK NotEmpty\n"
    try:
        scenarios = read_back(f"# {prefix}SCENARIO Trial\n\n{turn}")
    except ScenarioError:
        return _Reading(None)
    ask, *checks = scenarios[0].steps
    if len(scenarios) > 1 or len(checks) != 1 or not isinstance(ask, Ask):
        return _Reading(None)
    text = "" if ask.written is None else ask.written.content
    return _Reading(text if isinstance(text, str) else None, bool(scenarios[0].warnings))
