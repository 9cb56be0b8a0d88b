"""The fluent builder."""

import os
from collections.abc import Callable, Coroutine, Mapping
from copy import copy
from functools import wraps
from typing import Any, Self, TypeVar, cast

from msgspec import UNSET

from cueline import running_test
from cueline.api import unchecked
from cueline.api.functions import Log, require_pass, run_with
from cueline.api.loop import block_on
from cueline.builder.arguments import caller, some_text, some_texts, text_in
from cueline.builder.reliability import Reliability, reliability_of
from cueline.builder.section import Section
from cueline.checks.base import BaseCheck
from cueline.checks.budgets import CompletionTokens, Latency, Tokens
from cueline.checks.json.patterns import read_rule
from cueline.checks.json.schemas import JsonType
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition, SemanticSimilar
from cueline.checks.text.regexes import Regex
from cueline.checks.text.words import ContainsAll, ContainsAny, Equals
from cueline.checks.tools.calls import ExpectedCall, FunctionCall
from cueline.model.messages import Message
from cueline.model.results import Report
from cueline.model.scenario import Ask, Location, Say, Scenario, Step
from cueline.project.config import project_for_python

_Method = TypeVar("_Method", bound=Callable[..., Any])
T = TypeVar("T")


def chat(target: Any = None, *, log: Log | None = None, **settings: Any) -> "Chat":
    """Start a conversation with `target`: a function, an agent object, a spec, or `None` for the config's."""
    return Chat(target, log=log, **settings)


def _collects(method: _Method) -> _Method:
    @wraps(method)
    def collect(self: "Chat", *arguments: Any, **keywords: Any) -> "Chat":
        __tracebackhide__ = True
        # Misuse is loud by itself, and a test that expects it has no reason to assert the builder.
        unchecked.settle(self._token)
        with self._config.active():
            method(self, *arguments, **keywords)
        self._note_if_it_has_checks()
        return self

    return cast(_Method, collect)


class Chat:
    """Its methods only collect. Nothing is sent before `assert_all`, `assert_reliably` or `run`."""

    def __init__(self, target: Any = None, *, log: Log | None = None, **settings: Any) -> None:
        self._config, self._made_in = project_for_python(), running_test.current
        self._source, self._name = caller(self._config.root)
        self._settings = self._config.valid_settings({**settings, "target": target}, self._source)
        self._log = log
        self._instruction: Say | None = None
        self._sections = [Section()]
        self._token = object()

    @_collects
    def with_instruction(self, text: str) -> Self:
        """The system message. A later one replaces it."""
        self._instruction = Say(Message("system", some_text(text, "the instruction")), self._here())
        return self

    @_collects
    def with_instruction_from_file(self, path: str | os.PathLike[str]) -> Self:
        return self.with_instruction(text_in(path))

    def with_prompt(self, text: str) -> Self:
        return self.with_prompts([text])

    @_collects
    def with_prompts(self, *texts: str | list[str]) -> Self:
        prompts = [Ask(Message("user", text), self._here()) for text in some_texts(texts, "a prompt")]
        self._sections[-1].prompts += prompts
        return self

    @_collects
    def with_prompt_from_file(self, path: str | os.PathLike[str]) -> Self:
        return self.with_prompt(text_in(path))

    @_collects
    def should_contain(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        self._sections[-1].add_contains(
            ContainsAll(some_text(text, "the text"), ignore_case=ignore_case, literal=literal), self._here()
        )
        return self

    @_collects
    def or_should_contain(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        """An alternative to the last `should_contain` of this section."""
        self._sections[-1].add_alternative(
            ContainsAll(some_text(text, "the text"), ignore_case=ignore_case, literal=literal)
        )
        return self

    @_collects
    def should_contain_all(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        return self._add(ContainsAll(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal))

    @_collects
    def should_contain_any(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        return self._add(ContainsAny(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal))

    @_collects
    def should_not_contain(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        """None of the texts is there."""
        return self._add(Not(ContainsAll(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal)))

    @_collects
    def should_equal(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        return self._add(Equals(some_text(text, "the text"), ignore_case=ignore_case, literal=literal))

    @_collects
    def should_match_regex(self, pattern: str, *, ignore_case: bool = False, literal: bool = False) -> Self:
        return self._add(Regex(pattern, ignore_case=ignore_case, literal=literal))

    @_collects
    def should_have_json(self, type: Any, validator: Callable[[Any], Any] | None = None) -> Self:
        """`type` is a dataclass, TypedDict, msgspec or pydantic type, or a JSON Schema."""
        return self._add(JsonType(type, validator))

    @_collects
    def should_call_function(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, exact: bool = False, result: Any = UNSET
    ) -> Self:
        """Each such expectation needs a call of its own. `exact` refuses arguments that are not named."""
        self._sections[-1].add_call(ExpectedCall(name, arguments, exact=exact, result=result), self._here())
        return self

    @_collects
    def should_not_call_function(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, literal: bool = False
    ) -> Self:
        return self._add(Not(FunctionCall(name, arguments, literal=literal)))

    @_collects
    def should_respond_within(self, seconds: float) -> Self:
        return self._add(Latency(seconds))

    @_collects
    def should_use_tokens_under(self, limit: int) -> Self:
        return self._add(Tokens(limit))

    @_collects
    def should_use_completion_tokens_under(self, limit: int) -> Self:
        return self._add(CompletionTokens(limit))

    @_collects
    def should_satisfy(self, condition: str) -> Self:
        return self._add(SemanticCondition(condition))

    @_collects
    def should_be_similar_to(self, text: str) -> Self:
        return self._add(SemanticSimilar(text))

    @_collects
    def should(self, check: Any, *operands: Any) -> Self:
        """A check, a function, a rule, or the name of a check followed by its operands."""
        if operands and not isinstance(check, str):
            raise TypeError('operands follow the name of a check, as in should("MaxLength", 80).')
        return self._add(read_rule([check, *operands] if isinstance(check, str) else check))

    @_collects
    def then(self) -> Self:
        """Start the next section, with its own prompts and checks."""
        if not self._sections[-1].prompts:
            raise ValueError("then() ends a section that has no prompt. Call with_prompt before it.")
        self._sections.append(Section())
        return self

    def copy(self) -> Self:
        """An independent builder that starts as this one is. Under pytest, this one then needs no assert."""
        other = copy(self)
        other._sections = [section.copy() for section in self._sections]
        other._source, other._name = caller(self._config.root)
        other._token = object()
        unchecked.settle(self._token)
        other._note_if_it_has_checks()
        return other

    def run(self, **settings: Any) -> Report:
        """Play the conversation, and raise nothing for its outcome."""
        __tracebackhide__ = True
        return block_on(self.run_async(**settings))

    def run_async(self, **settings: Any) -> Coroutine[Any, Any, Report]:
        return self._play(settings, lambda report: report)

    def assert_all(self, **settings: Any) -> Report:
        """Raises `CheckFailed` if the agent was wrong, and `NotChecked` if that is not known."""
        __tracebackhide__ = True
        return require_pass(self.run(**settings))

    def assert_all_async(self, **settings: Any) -> Coroutine[Any, Any, Report]:
        return self._play(settings, require_pass)

    def assert_reliably(self, runs: int, pass_rate: float | None = None, **settings: Any) -> Reliability:
        """Play `runs` times, of which the share `pass_rate`, by default all, or the count `required` must pass."""
        __tracebackhide__ = True
        return _require_reliable(self.run(**_repeated(runs, pass_rate, settings)))

    def assert_reliably_async(
        self, runs: int, pass_rate: float | None = None, **settings: Any
    ) -> Coroutine[Any, Any, Reliability]:
        return self._play(_repeated(runs, pass_rate, settings), _require_reliable)

    def _play(self, settings: dict[str, Any], conclude: Callable[[Report], T]) -> Coroutine[Any, Any, T]:
        """Not itself a coroutine, so that misuse is raised at the call, and a missing `await` is noticed."""
        unchecked.settle(self._token)
        log, here = settings.pop("log", self._log), self._here()
        layers = (self._settings, self._config.valid_settings(settings, here))
        # One that a module or a fixture made could not know the test's config.
        config = self._config if self._made_in is running_test.current else project_for_python()
        scenario = self._scenario()

        async def play() -> T:
            __tracebackhide__ = True
            return conclude(await run_with(config, [scenario], layers, log))

        return unchecked.until_awaited(play, here)

    def _scenario(self) -> Scenario:
        if not any(section.prompts for section in self._sections):
            raise ValueError("there is no prompt. Call with_prompt first.")
        if self._sections[-1].expects and not self._sections[-1].prompts:
            raise ValueError("the checks after the last then() have no prompt to apply to. Call with_prompt.")
        if not any(section.expects for section in self._sections):
            raise ValueError("there is no check, so any reply would pass. Add one, such as should_contain.")
        steps: list[Step] = [self._instruction] if self._instruction else []
        steps += [step for section in self._sections for step in section.steps()]
        return Scenario(f"{self._source.file}::{self._name}", self._name, tuple(steps), self._source)

    def _add(self, check: BaseCheck) -> Self:
        self._sections[-1].add(check, self._here())
        return self

    def _here(self) -> Location:
        return caller(self._config.root)[0]

    def _note_if_it_has_checks(self) -> None:
        if any(section.expects for section in self._sections):
            reason = f"{self._source}: this builder has checks that never ran. End it with .assert_all()."
            unchecked.note(self._token, reason)


def _repeated(runs: int, pass_rate: float | None, settings: dict[str, Any]) -> dict[str, Any]:
    # The call says the whole rule, so that a lenient rate in the config cannot loosen it.
    threshold = 1.0 if pass_rate is None and settings.get("required") is None else pass_rate
    return {**settings, "runs": runs, "pass_rate": threshold}


def _require_reliable(report: Report) -> Reliability:
    __tracebackhide__ = True
    return reliability_of(require_pass(report))
