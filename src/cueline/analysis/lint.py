"""Finds what is legal in a scenario but doubtful, without calling anything."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cueline.checks.activity.assertions import Assertion
from cueline.checks.base import BaseCheck, as_check
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition
from cueline.checks.prohibitions import is_prohibition, operand_warnings, placeholder_in
from cueline.engine.repeats import passes_needed
from cueline.judges.local.limits import limit
from cueline.model.judging.judge import Question
from cueline.model.messages import Message
from cueline.model.scenario import Ask, Breakpoint, Expect, Location, Say, Scenario, Simulate, Skip, Step, is_check
from cueline.model.settings import Settings
from cueline.support.errors import Problem, UsageError
from cueline.support.plain import json_text, plain
from cueline.support.secrets import clipped


@dataclass(slots=True)
class Findings:
    """What lint found, by how serious it is."""

    errors: list[Problem] = field(default_factory=list)
    """Those that show only when a file's settings meet the config's, and the warnings under `strict`."""
    warnings: list[Problem] = field(default_factory=list)
    """Those that a run would give too, and that `strict` makes errors."""
    advice: list[Problem] = field(default_factory=list)
    """On style. A run does not give it."""
    planned: list[tuple[Scenario, Settings]] = field(default_factory=list)


def lint(scenarios: Sequence[Scenario], configured: Mapping[str, Any]) -> Findings:
    """Reviews the scenarios together with the config's settings, which are `configured`."""
    found = Findings()
    for scenario in scenarios:
        try:
            settings = Settings.from_layers(configured, scenario.settings)
        except UsageError as error:
            found.errors.append(_at(scenario.source, str(error)))
            continue
        found.planned.append((scenario, settings))
        warnings = [*scenario.warnings, *(_operand_warnings(scenario, settings) if scenario.skip is None else ())]
        (found.errors if settings.strict and scenario.skip is None else found.warnings).extend(warnings)
        if scenario.skip is None:
            found.advice += _advice(scenario, settings)
    # The rows of a table share their lines, and the scenarios of a file their settings.
    for problems in (found.errors, found.warnings, found.advice):
        problems[:] = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line))
    return found


def _operand_warnings(scenario: Scenario, settings: Settings, tools: frozenset[str] | None = None) -> Iterator[Problem]:
    for step in (*scenario.expects(), *settings.shared_checks):
        for warning in operand_warnings(as_check(step.check), tools):
            yield _at(step.location, f"{step.name}: {warning}")


def _advice(scenario: Scenario, settings: Settings) -> Iterator[Problem]:
    simulations = [step for step in scenario.steps if isinstance(step, Simulate)]
    expects = [step for step in scenario.steps if isinstance(step, Expect)]
    expects += [step.until for step in simulations if step.until]
    expects += settings.at_end
    if expects and not scenario.smoke:
        yield from () if settings.at_end else _unchecked_turns(scenario.steps)
        if all(_is_negative(as_check(expect.check)) for expect in expects):
            yield _at(
                scenario.source,
                "every check says what must not happen, so a useless reply passes too. Add one for what must happen.",
            )
    if settings.known_tools:
        # Only advice, since the target may have more tools, and lint does not open it.
        tools = frozenset((*settings.known_tools, *(tool.name for tool in scenario.tools)))
        yield from set(_operand_warnings(scenario, settings, tools)) - set(_operand_warnings(scenario, settings))
    yield from _duplicates(scenario.steps)
    yield from _met_by_earlier_replies(scenario.steps)
    yield from _placeholders(scenario)
    yield from _idle_pass_rate(scenario, settings)
    for simulation in scenario.needing_model() if settings.user is None else ():
        yield _at(simulation.location, "this simulation needs a model to play the user. Set 'user', or pass --user.")
    if settings.judge in ("local", "local:small"):
        for expect in (*scenario.expects(), *settings.shared_checks):
            yield from _beyond_the_local_judge(as_check(expect.check), expect.location)
    for step in scenario.steps:
        if isinstance(step, Breakpoint):
            yield _at(step.location, "this breakpoint stops every run on a terminal. Remove it when you are done.")
        elif isinstance(step, Ask) and isinstance(step.input, Message) and not step.input.content:
            yield _at(step.location, "this message is sent empty.")


def _met_by_earlier_replies(steps: Sequence[Step]) -> Iterator[Problem]:
    inputs = 0
    for step in steps:
        inputs += isinstance(step, Ask | Simulate)
        if inputs < 2 or not isinstance(step, Expect) or not isinstance(step.check, Assertion) or step.check.scope:
            continue
        selector, quantifier = step.check.claim.selector, step.check.claim.quantifier
        sees_latest = selector.index == -1 or (selector.index is None and quantifier == "all")
        if quantifier != "none" and not (selector.pattern is None and sees_latest):
            yield _at(
                step.location,
                "a reply to an earlier input could meet this assertion. "
                "Add 'scope: turn' to look at the latest input's replies only, or 'scope: run' if that is intended.",
            )


def _unchecked_turns(steps: Sequence[Step]) -> Iterator[Problem]:
    unchecked: list[Ask | Simulate] = []
    latest_is_unchecked = False
    for step in steps:
        if isinstance(step, Skip):
            # The run ends as skipped, so nothing passes unchecked.
            return
        if isinstance(step, Ask | Simulate):
            latest_is_unchecked = not is_check(step)
            unchecked += [step] * latest_is_unchecked
        elif isinstance(step, Expect):
            if isinstance(step.check, Assertion) and step.check.scope != "turn":
                unchecked.clear()
            elif latest_is_unchecked:
                unchecked.pop()
            latest_is_unchecked = False
    for ask in unchecked:
        yield _at(ask.location, "the reply to this input has no check of its own. Add one, if only NotEmpty.")


def _is_negative(check: BaseCheck) -> bool:
    if isinstance(check, Not):
        return not _is_negative(check.inner) and not check.inner.name.endswith("Empty")
    if not isinstance(check, Assertion):
        return False
    claim = check.claim
    if claim.quantifier == "none":
        return True
    about_text = claim.pattern is not None and set(claim.pattern.operand) - {"type"} == {"text"}
    rules = [part for part in check.parts if part.names or isinstance(part, Not)]
    return about_text and claim.selector.pattern is None and bool(rules) and all(map(_is_negative, rules))


def _duplicates(steps: Sequence[Step]) -> Iterator[Problem]:
    seen: dict[object, Expect] = {}
    for step in steps:
        if not isinstance(step, Expect):
            # After a sleep, the same check may see more.
            seen.clear()
        elif (first := seen.setdefault((step.name, step.within, _options(as_check(step.check))), step)) is not step:
            yield _at(step.location, f"this check repeats the one on line {first.location.line}. Change or remove it.")


def _options(check: BaseCheck) -> object:
    """Its detail, and what that leaves out, such as a scope."""
    own = tuple(item for item in vars(check).items() if isinstance(item[1], str | int | float))
    return own, tuple(map(_options, check.parts))


def _placeholders(scenario: Scenario) -> Iterator[Problem]:
    # With examples, the reader has refused unknown names, and any braces that are left came out of a cell.
    if scenario.id.endswith("]"):
        return
    texts: list[tuple[Location, object]] = [(scenario.source, [scenario.name, scenario.settings.get("context")])]
    for step in scenario.steps:
        if isinstance(step, Ask):
            texts.append((step.location, step.input))
        elif isinstance(step, Simulate):
            texts.append((step.location, [step.say, step.goal, step.facts, *(each.say for each in step.answers)]))
        elif isinstance(step, Say):
            texts.append((step.location, step.message))
        elif isinstance(step, Expect) and not (is_prohibition(check := as_check(step.check)) or check.uses_judge):
            texts.append((step.location, None if check.literal else step.detail))
    for location, value in texts:
        if placeholder := placeholder_in(json_text(plain(value))):
            yield _at(location, f"{placeholder} stays as written, since there are no examples. Add some, or a value.")


def _idle_pass_rate(scenario: Scenario, settings: Settings) -> Iterator[Problem]:
    # A rate in the config may be meant for a --runs flag.
    if scenario.settings.keys().isdisjoint(("pass_rate", "runs")) or settings.required is not None:
        return
    if settings.pass_rate < 1 and passes_needed(settings) == settings.runs:
        yield Problem(
            scenario.source.file,
            1,
            f"with 'runs' at {settings.runs}, a 'pass_rate' of {settings.pass_rate:g} means that every run must pass. "
            "Raise 'runs', or lower the rate.",
        )


def _beyond_the_local_judge(check: BaseCheck, location: Location) -> Iterator[Problem]:
    for part in check.parts:
        yield from _beyond_the_local_judge(part, location)
    for criterion in check.criteria if isinstance(check, SemanticCondition) else ():
        # A reply in English with the criterion's numbers, so that only limits which no reply can lift are found.
        reply = criterion.encode("ascii", "ignore").decode()
        if found := limit(Question("condition", criterion, reply), is_common=lambda _: True):
            yield _at(
                location,
                f"the local judge cannot decide '{clipped(criterion, 60)}': {found.cause}. "
                "Use a model as the judge, or a check that needs none.",
            )


def _at(location: Location, message: str) -> Problem:
    return Problem(location.file, location.line, message)
