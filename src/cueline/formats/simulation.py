"""Reads the keys of a simulated user, which are the same in Markdown, YAML, JSON and Python."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from cueline.checks.json.numbers import read_count
from cueline.checks.placeholders import plain_data
from cueline.checks.registry import find_check, is_check_name
from cueline.checks.values import shown
from cueline.formats.settings import as_written, read_entry_check, text_operand
from cueline.model.scenario import Answer, Expect, Location, Simulate
from cueline.support.errors import suggestion
from cueline.support.plain import clean_text

KEYS = ("say", "answers", "goal", "facts", "until", "max_turns")
_ANSWER_KEYS = ("when", "say", "stop")
_MOST_TURNS = 10_000

Reporting = Callable[[int], AbstractContextManager[None]]


def read_simulation(keys: Any, at: Location, reporting: Reporting = lambda _: nullcontext()) -> Simulate:
    """`keys` is a mapping from a file or from Python. A faulty key raises inside `reporting` for its line."""
    if not isinstance(keys, Mapping):
        raise ValueError(f"a simulation has keys, such as 'say', 'answers' and 'until', not {shown(keys)}.")
    values: dict[str, Any] = {}
    for key in keys:
        with reporting(_place(keys, key, at).line):
            if key not in KEYS:
                raise ValueError(f"unknown key '{key}' in a simulation. {suggestion(str(key), KEYS)}")
            values[key] = _value(keys, key, at, reporting)
    step = Simulate(at, **values)
    is_whole = len(values) == len(keys) and len(step.answers) == len(keys.get("answers", ()))
    if is_whole and not (step.can_end_by_rule or step.goal or step.facts):
        raise ValueError("this simulation has no way to end. Add 'until', an answer with 'stop: true', or a 'goal'.")
    return step


def _value(keys: Any, key: str, at: Location, reporting: Reporting) -> Any:
    value = keys[key]
    match key:
        case "say" | "goal":
            return _text(keys, key)
        case "until":
            return _condition(keys, key, at)
        case "max_turns":
            if not 1 <= (count := read_count(value) or 0) <= _MOST_TURNS:
                raise ValueError(f"'max_turns' is a whole number from 1 to {_MOST_TURNS:,}, not {shown(value)}.")
            return count
        case "facts":
            if not isinstance(value, Mapping | list | str):
                raise ValueError(f"'facts' is what the user knows, such as {{order: A-42}}, not {shown(value)}.")
            return plain_data(value)
    if not isinstance(value, list | tuple):
        raise ValueError(f"'answers' is a list, such as '- {{when: ..., say: ...}}', not {shown(value)}.")
    answers = []
    for index, answer in enumerate(value):
        place = _place(value, index, at)
        with reporting(place.line):
            answers.append(_answer(answer, place))
    return tuple(answers)


def _answer(keys: Any, at: Location) -> Answer:
    if not isinstance(keys, Mapping):
        raise ValueError(f"an answer has the keys 'when' and 'say', not {shown(keys)}.")
    for key in keys:
        if key not in _ANSWER_KEYS:
            advice = "Put a text with a comma in quotes." if keys[key] is None else suggestion(str(key), _ANSWER_KEYS)
            raise ValueError(f"unknown key '{key}' in an answer. {advice}")
    if "when" not in keys:
        raise ValueError("this answer has no 'when'. Add one; for any reply, write 'when: [NotEmpty]'.")
    if not isinstance(stop := keys.get("stop", False), bool):
        raise ValueError(f"'stop' is true or false, not {shown(stop)}.")
    if "say" not in keys and not stop:
        raise ValueError("this answer does nothing. Give it 'say', or 'stop: true'.")
    return Answer(_condition(keys, "when", at), _text(keys, "say") if "say" in keys else "", stop)


def _text(keys: Any, key: str) -> str:
    """As written, so that `say: 1.10` stays that text."""
    value = keys[key]
    if hasattr(keys, "written") and value is not None:
        value = text_operand(keys, key) if isinstance(value, str) else keys.written.get(key, value)
    if not isinstance(value, str) or not value.strip():
        raise ValueError(f"'{key}' is a text that is not blank, not {shown(value)}. If it is one, put it in quotes.")
    return clean_text(value)


def _condition(keys: Any, key: str, at: Location) -> Expect:
    """A rule, or a sentence for the judge."""
    value = as_written(keys[key]) if hasattr(keys, "written") else keys[key]
    if isinstance(value, str) and not (is_check_name(value) and find_check(value).body == "none"):
        value = ["SemanticCondition", value]
    return read_entry_check(key, value, _place(keys, key, at))


def _place(container: Any, key: Any, default: Location) -> Location:
    return Location(default.file, container.lines[key]) if hasattr(container, "lines") else default
