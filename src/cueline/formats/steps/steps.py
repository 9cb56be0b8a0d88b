"""Turns the entries of `test` into a scenario's steps."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from cueline.checks.activity.assertions import Assertion, InvokeResponse, activity_pattern
from cueline.checks.activity.patterns import Pattern
from cueline.checks.activity.selection import Quantified, Selector
from cueline.checks.base import BaseCheck
from cueline.checks.values import shown
from cueline.formats.examples.templates import part_of
from cueline.formats.simulation import read_simulation
from cueline.formats.source import Source
from cueline.formats.steps.keys import STEP_KEYS, Keys, read_keys
from cueline.formats.steps.values import as_sent, merged
from cueline.formats.yaml_data import YamlList, YamlMapping
from cueline.model.messages import Activity
from cueline.model.scenario import Ask, Breakpoint, Expect, Simulate, Skip, Sleep, Step
from cueline.support.errors import suggestion

_ABOUT_ACTIVITIES = ("activity", "selector", "quantifier", "scope")
_ABOUT_THE_TURN = ("invokeResponse", "check")


def read_steps(entries: YamlList, defaults: Mapping[str, Keys], source: Source) -> list[Step]:
    """Returns the steps for the entries of `test`, and records their problems in `source`."""
    reader = StepReader(defaults, source)
    for entry, line in zip(entries, entries.lines, strict=True):
        with source.reporting(line):
            reader.read(entry, line)
    return reader.steps


def _type_of(entry: Any) -> str:
    if not isinstance(entry, YamlMapping):
        raise ValueError(f"a step is a mapping, such as {{type: input, text: hello}}, not {shown(entry)}.")
    if "type" not in entry:
        raise ValueError(f"this step has no 'type'. Give it one of: {', '.join(STEP_KEYS)}.")
    if (kind := str(entry["type"]).lower()) not in STEP_KEYS:
        raise ValueError(f"unknown step type '{entry['type']}'. {suggestion(kind, STEP_KEYS)}")
    return kind


class StepReader:
    """Reads entries one at a time, applies the defaults, and collects the results in `steps`."""

    def __init__(self, defaults: Mapping[str, Keys], source: Source) -> None:
        self._defaults = defaults
        self._source = source
        self._inputs = 0
        self.steps: list[Step] = []

    def read(self, entry: Any, line: int) -> None:
        kind = _type_of(entry)
        self._inputs += kind in ("input", "simulate")
        if kind == "simulate":
            own_keys = part_of(entry, {key: item for key, item in entry.items() if key not in ("type", "description")})
            self.steps.append(read_simulation(own_keys, self._source.at(line), self._source.reporting))
            return
        known_problems = len(self._source.problems)
        own = read_keys(kind, entry, self._source)
        if len(self._source.problems) > known_problems:
            return
        keys = merged(self._defaults.get(kind, {}), own)
        location = self._source.at(line)
        match kind:
            case "input":
                self.steps.append(Ask(self._input(keys), location))
                if "assertion" in keys:
                    self._assert(keys["assertion"], entry.lines.get("assertion", line))
            case "assertion":
                self._assert(own, line)
            case "sleep":
                self.steps.append(Sleep(keys.get("duration", 0), location))
            case "skip":
                self.steps.append(Skip(keys.get("reason") or f"the 'skip' step on line {line}", location))
            case _:
                self.steps.append(Breakpoint(location))

    def reuse(self, steps: list[Step]) -> None:
        """Adds the steps that an entry gave for an earlier row, without reading it again."""
        self._inputs += isinstance(steps[0], Ask | Simulate)
        self.steps += steps

    def _input(self, keys: Keys) -> Activity:
        if not keys.get("activity"):
            raise ValueError("this input has nothing to send. Give it 'text' or 'activity'.")
        fields = as_sent(keys["activity"])
        return Activity({**fields, "type": fields.get("type") or "message"})

    def _assert(self, own: Keys, line: int) -> None:
        # An earlier step that could not be read may have been the input.
        if not self._inputs and not self._source.problems:
            raise ValueError("this assertion comes before any input, so there is no reply. Move it after one.")
        keys = merged(self._defaults.get("assertion", {}), own)
        checks: list[tuple[str, BaseCheck]] = []
        if "activity" in own or "selector" in own or not any(key in own for key in _ABOUT_THE_TURN):
            if any(key in keys for key in _ABOUT_ACTIVITIES) or not any(key in keys for key in _ABOUT_THE_TURN):
                checks.append(("Assertion", self._on_activities(keys)))
        # The answer to an invoke is its response, so often no activity comes for a default pattern to match.
        elif "activity" in keys and "invokeResponse" not in own:
            _refuse_unused_keys(own)
            checks.append(("Assertion", self._on_activities(keys)))
        else:
            _refuse_unused_keys({**own, "quantifier": "none"} if keys.get("quantifier") == "none" else own)
        if "invokeResponse" in keys:
            checks.append(("InvokeResponse", InvokeResponse(keys["invokeResponse"])))
        expects = [Expect(check, name, check.detail, self._source.at(line)) for name, check in checks]
        self.steps += [replace(each, within=keys.get("within")) for each in (*expects, *keys.get("check", ()))]

    def _on_activities(self, keys: Keys) -> Assertion:
        selecting = keys.get("selector", {})
        selector = Selector(_pattern(selecting), selecting.get("index"))
        claim = Quantified(_pattern(keys), selector, keys.get("quantifier", "all"))
        if claim == Quantified():
            raise ValueError("this assertion checks nothing. Give it a pattern under 'activity', or a 'selector'.")
        if claim.quantifier == "none" and "within" in keys:
            raise ValueError(
                "'within' goes on as soon as the assertion holds, and 'none' holds before anything has arrived. "
                "Put a 'sleep' step before it instead."
            )
        return Assertion(claim, keys.get("scope"))


def _refuse_unused_keys(own: Keys) -> None:
    """Refuses keys that have no effect in a step with only `check` or `invokeResponse`."""
    if own.get("quantifier") == "none":
        raise ValueError(
            "'none' counts activities, and this assertion has no 'activity' or 'selector'. "
            "Negate the operator or the check instead, as in NOT_CONTAINS."
        )
    if own.get("scope") == "run" or ("check" in own and own.get("quantifier", "all") != "all"):
        key = "scope" if own.get("scope") == "run" else "quantifier"
        raise ValueError(
            f"'{key}' is for activities, while 'check' and 'invokeResponse' see only the latest reply, as a whole. "
            "Remove it, or write a pattern, as in 'activity: {text: [CONTAINS, refund]}'."
        )


def _pattern(keys: Keys) -> Pattern | None:
    return activity_pattern(keys["activity"]) if keys.get("activity") else None
