"""The fluent builder."""

import os
from collections.abc import Callable, Coroutine, Mapping, Sequence
from copy import copy
from functools import wraps
from typing import Any, Self, TypeVar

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
from cueline.formats.simulation import read_simulation
from cueline.model.messages import Message
from cueline.model.results import Report
from cueline.model.scenario import Ask, Location, Say, Scenario, Step
from cueline.project.config import project_for_python

T = TypeVar("T")


def chat(target: Any = None, *, log: Log | None = None, **settings: Any) -> "Chat":
    """Start a conversation with `target`: a function, an agent object, a spec, or `None` for the config's."""
    return Chat(target, log=log, **settings)


def _track_asserts(builder: type[T]) -> type[T]:
    """Wraps each method that adds to a builder, so that pytest can report a builder whose checks never ran."""

    def tracked(method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(self: "Chat", *arguments: Any, **keywords: Any) -> "Chat":
            __tracebackhide__ = True
            # If the method raises, the test need not assert the builder as well.
            unchecked.settle(self._token)
            with self._config.active():
                method(self, *arguments, **keywords)
            self._note_if_it_has_checks()
            return self

        return call

    for name in [name for name in vars(builder) if name.startswith(("with_", "should", "or_should", "then"))]:
        setattr(builder, name, tracked(getattr(builder, name)))
    return builder


@_track_asserts
class Chat:
    """Builds a conversation with checks. Nothing is sent until you call `assert_all`, `assert_reliably` or `run`."""

    def __init__(self, target: Any = None, *, log: Log | None = None, **settings: Any) -> None:
        self._profile = settings.pop("profile", None)
        self._config, self._made_in = project_for_python(self._profile), running_test.current
        self._source, self._name = caller(self._config.root)
        self._settings = self._config.valid_settings({**settings, "target": target}, self._source)
        self._log = log
        self._instruction: Say | None = None
        self._sections = [Section()]
        self._token = object()

    def with_instruction(self, text: str) -> Self:
        """Set the system message. A later call replaces it."""
        self._instruction = Say(Message("system", some_text(text, "the instruction")), self._here())
        return self

    def with_instruction_from_file(self, path: str | os.PathLike[str]) -> Self:
        """Set the system message to the text of a UTF-8 file."""
        return self.with_instruction(text_in(path))

    def with_prompt(self, text: str) -> Self:
        """Add a user message. Every check of this section applies to its reply."""
        return self.with_prompts([text])

    def with_prompts(self, *texts: str | list[str]) -> Self:
        """Add several user messages, sent in order. Every check of this section applies to each reply."""
        prompts = [Ask(Message("user", text), self._here()) for text in some_texts(texts, "a prompt")]
        self._sections[-1].prompts += prompts
        return self

    def with_prompt_from_file(self, path: str | os.PathLike[str]) -> Self:
        """Add the text of a UTF-8 file as a user message."""
        return self.with_prompt(text_in(path))

    def with_simulated_user(
        self,
        say: str | None = None,
        *,
        answers: Sequence[Mapping[str, Any]] | None = None,
        goal: str | None = None,
        facts: Any = None,
        until: Any = None,
        max_turns: int = 20,
    ) -> Self:
        """Let a simulated user talk for as many turns as it needs. This section's checks see those turns as one.

        It starts with `say`. After each reply it stops if `until` holds, and otherwise says the first of `answers`,
        such as `{"when": ["Contains", "order"], "say": "A-42"}`, that fits. If none does, the model of the setting
        `user` speaks, from `goal` and `facts`. A condition is a check, a rule, or a sentence for the judge.
        """
        keys = {"say": say, "answers": answers, "goal": goal, "facts": facts, "until": until, "max_turns": max_turns}
        given = {key: value for key, value in keys.items() if value is not None}
        self._sections[-1].prompts.append(read_simulation(given, self._here()))
        return self

    def should_contain(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        """Check that the reply contains `text`. With `literal`, Markdown and escapes in the reply are not decoded."""
        check = ContainsAll(some_text(text, "the text"), ignore_case=ignore_case, literal=literal)
        self._sections[-1].add_contains(check, self._here())
        return self

    def or_should_contain(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        """Accept `text` as an alternative to the last `should_contain` of this section."""
        check = ContainsAll(some_text(text, "the text"), ignore_case=ignore_case, literal=literal)
        self._sections[-1].add_alternative(check)
        return self

    def should_contain_all(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        """Check that the reply contains every one of `texts`, in any order."""
        return self._add(ContainsAll(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal))

    def should_contain_any(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        """Check that the reply contains at least one of `texts`."""
        return self._add(ContainsAny(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal))

    def should_not_contain(self, *texts: str, ignore_case: bool = True, literal: bool = False) -> Self:
        """Check that the reply contains none of `texts`."""
        return self._add(Not(ContainsAll(some_texts(texts, "a text"), ignore_case=ignore_case, literal=literal)))

    def should_equal(self, text: str, *, ignore_case: bool = True, literal: bool = False) -> Self:
        """Check that the whole reply is `text`, apart from white space at its ends."""
        return self._add(Equals(some_text(text, "the text"), ignore_case=ignore_case, literal=literal))

    def should_match_regex(self, pattern: str, *, ignore_case: bool = False, literal: bool = False) -> Self:
        """Check that the regular expression matches somewhere in the reply. Case matters by default."""
        return self._add(Regex(pattern, ignore_case=ignore_case, literal=literal))

    def should_have_json(self, type: Any, validator: Callable[[Any], Any] | None = None) -> Self:
        """Check that the reply has JSON that fits `type`: a dataclass, TypedDict, msgspec or pydantic type, or schema.

        If you give a `validator`, it gets the parsed value and must return `True`.
        """
        return self._add(JsonType(type, validator))

    def should_call_function(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, exact: bool = False, result: Any = UNSET
    ) -> Self:
        """Check that the agent calls the tool `name`, with these `arguments` and this `result` if you give them.

        Each use needs a separate tool call. With `exact`, the call may have no other arguments.
        """
        self._sections[-1].add_call(ExpectedCall(name, arguments, exact=exact, result=result), self._here())
        return self

    def should_not_call_function(
        self, name: str, arguments: Mapping[str, Any] | None = None, *, literal: bool = False
    ) -> Self:
        """Check that the agent does not call the tool `name`. With `arguments`, only matching calls are forbidden."""
        return self._add(Not(FunctionCall(name, arguments, literal=literal)))

    def should_respond_within(self, seconds: float) -> Self:
        """Check that the whole reply arrives in at most `seconds`."""
        return self._add(Latency(seconds))

    def should_use_tokens_under(self, limit: int) -> Self:
        """Check that the turn uses at most `limit` tokens, input and output together."""
        return self._add(Tokens(limit))

    def should_use_completion_tokens_under(self, limit: int) -> Self:
        """Check that the turn uses at most `limit` output tokens. The target must report its usage."""
        return self._add(CompletionTokens(limit))

    def should_satisfy(self, condition: str) -> Self:
        """Ask the judge whether the reply meets `condition`, such as "It offers a refund"."""
        return self._add(SemanticCondition(condition))

    def should_be_similar_to(self, text: str) -> Self:
        """Ask the judge whether the reply means the same as `text`."""
        return self._add(SemanticSimilar(text))

    def should(self, check: Any, *operands: Any) -> Self:
        """Add any check: an object, a function, a rule, or a name with operands, as in `should("MaxLength", 80)`."""
        if operands and not isinstance(check, str):
            raise TypeError('operands follow the name of a check, as in should("MaxLength", 80).')
        return self._add(read_rule([check, *operands] if isinstance(check, str) else check))

    def then(self) -> Self:
        """Start a new section of the same conversation, with its own prompts and checks."""
        if not self._sections[-1].prompts:
            raise ValueError("then() ends a section that has no prompt. Call with_prompt before it.")
        self._sections.append(Section())
        return self

    def copy(self) -> Self:
        """Return an independent copy of this builder. Under pytest, the original then needs no assert."""
        other = copy(self)
        other._sections = [section.copy() for section in self._sections]
        other._source, other._name = caller(self._config.root)
        other._token = object()
        unchecked.settle(self._token)
        other._note_if_it_has_checks()
        return other

    def run(self, **settings: Any) -> Report:
        """Run the conversation and return its report. A failed check does not raise."""
        __tracebackhide__ = True
        return block_on(self.run_async(**settings))

    def run_async(self, **settings: Any) -> Coroutine[Any, Any, Report]:
        """Like `run`, for async code. Await the result."""
        return self._play(settings, lambda report: report)

    def assert_all(self, **settings: Any) -> Report:
        """Run the conversation. Raises `CheckFailed` if a check fails, and `NotChecked` if one cannot decide."""
        __tracebackhide__ = True
        return require_pass(self.run(**settings))

    def assert_all_async(self, **settings: Any) -> Coroutine[Any, Any, Report]:
        """Like `assert_all`, for async code. Await the result."""
        return self._play(settings, require_pass)

    def assert_reliably(self, runs: int, pass_rate: float | None = None, **settings: Any) -> Reliability:
        """Run the conversation `runs` times. All must pass, unless you give `pass_rate` (0 to 1) or `required`."""
        __tracebackhide__ = True
        return _require_reliable(self.run(**_repeated(runs, pass_rate, settings)))

    def assert_reliably_async(
        self, runs: int, pass_rate: float | None = None, **settings: Any
    ) -> Coroutine[Any, Any, Reliability]:
        """Like `assert_reliably`, for async code. Await the result."""
        return self._play(_repeated(runs, pass_rate, settings), _require_reliable)

    def _play(self, settings: dict[str, Any], conclude: Callable[[Report], T]) -> Coroutine[Any, Any, T]:
        """This is not `async`, so that a mistake raises at the call, and a missing `await` can be reported."""
        unchecked.settle(self._token)
        log, here = settings.pop("log", self._log), self._here()
        profile = settings.pop("profile", self._profile)
        layers = (self._settings, self._config.valid_settings(settings, here))
        # A builder from a module or a fixture was made before the test's config was known.
        is_current = self._made_in is running_test.current and profile == self._profile
        config = self._config if is_current else project_for_python(profile)
        scenario = self._scenario(has_end_checks=any(layer.get("at_end") for layer in (config.settings, *layers)))

        async def play() -> T:
            __tracebackhide__ = True
            return conclude(await run_with(config, [scenario], layers, log))

        return unchecked.until_awaited(play, here)

    def _scenario(self, *, has_end_checks: bool) -> Scenario:
        if not any(section.prompts for section in self._sections):
            raise ValueError("there is no prompt. Call with_prompt first.")
        if self._sections[-1].expects and not self._sections[-1].prompts:
            raise ValueError("the checks after the last then() have no prompt to apply to. Call with_prompt.")
        if not has_end_checks and not any(section.has_check for section in self._sections):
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
        if any(section.has_check for section in self._sections):
            reason = f"{self._source}: this builder has checks that never ran. End it with .assert_all()."
            unchecked.note(self._token, reason)


def _repeated(runs: int, pass_rate: float | None, settings: dict[str, Any]) -> dict[str, Any]:
    # The rate is always set here, so that a lower one in the config cannot weaken the assertion.
    threshold = 1.0 if pass_rate is None and settings.get("required") is None else pass_rate
    return {**settings, "runs": runs, "pass_rate": threshold}


def _require_reliable(report: Report) -> Reliability:
    __tracebackhide__ = True
    return reliability_of(require_pass(report))
