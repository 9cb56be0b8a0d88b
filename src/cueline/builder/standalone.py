"""Assertions about the meaning of a text that a test already has. No agent is called."""

from collections.abc import Coroutine
from dataclasses import replace
from typing import Any

from cueline.api import unchecked
from cueline.api.functions import require_pass, run_with
from cueline.api.loop import block_on
from cueline.builder.arguments import caller
from cueline.checks.base import BaseCheck
from cueline.checks.logic import Not
from cueline.checks.meaning import SemanticCondition, SemanticSimilar
from cueline.model.messages import Message
from cueline.model.results import Report
from cueline.model.scenario import Ask, Expect, Scenario
from cueline.model.settings import JUDGE_SETTINGS, RECORDING_SETTINGS
from cueline.project.config import project_for_python

_SETTINGS = (*JUDGE_SETTINGS, *RECORDING_SETTINGS)


def assert_similar(text: str, expected: str, *, prompt: str = "", **settings: Any) -> None:
    """Assert that `text` means the same as `expected`. `prompt` is the question that `text` answers, if any."""
    __tracebackhide__ = True
    require_pass(block_on(_judge(text, SemanticSimilar(expected), prompt, settings)))


def assert_not_similar(text: str, other: str, *, prompt: str = "", **settings: Any) -> None:
    """Assert that `text` does not mean the same as `other`. `prompt` is the question that `text` answers, if any."""
    __tracebackhide__ = True
    require_pass(block_on(_judge(text, Not(SemanticSimilar(other)), prompt, settings)))


def assert_satisfies(text: str, condition: str, *, prompt: str = "", **settings: Any) -> None:
    """Assert that `text` meets `condition`, such as "It offers a refund". The configured judge decides."""
    __tracebackhide__ = True
    require_pass(block_on(_judge(text, SemanticCondition(condition), prompt, settings)))


def assert_similar_async(text: str, expected: str, *, prompt: str = "", **settings: Any) -> Coroutine[Any, Any, None]:
    """Like `assert_similar`, for async code. Await the result."""
    return _required(_judge(text, SemanticSimilar(expected), prompt, settings))


def assert_not_similar_async(text: str, other: str, *, prompt: str = "", **settings: Any) -> Coroutine[Any, Any, None]:
    """Like `assert_not_similar`, for async code. Await the result."""
    return _required(_judge(text, Not(SemanticSimilar(other)), prompt, settings))


def assert_satisfies_async(
    text: str, condition: str, *, prompt: str = "", **settings: Any
) -> Coroutine[Any, Any, None]:
    """Like `assert_satisfies`, for async code. Await the result."""
    return _required(_judge(text, SemanticCondition(condition), prompt, settings))


async def _required(judging: Coroutine[Any, Any, Report]) -> None:
    __tracebackhide__ = True
    require_pass(await judging)


def _judge(text: str, check: BaseCheck, prompt: str, settings: dict[str, Any]) -> Coroutine[Any, Any, Report]:
    if not isinstance(text, str):
        raise TypeError(f"the text to check must be a str, not {type(text).__name__}.")
    config = project_for_python(settings.pop("profile", None))
    config = replace(config, settings={key: value for key, value in config.settings.items() if key in _SETTINGS})
    here, name = caller(config.root)
    steps = (Ask(Message("user", prompt), here), Expect(check, check.name, check.detail, here))

    async def given_text(messages: object) -> str:
        return text

    # The text is also in the context, so that a recording made for another text does not match.
    layer = config.valid_settings({**settings, "target": given_text, "context": {"text": text}}, here)
    return unchecked.until_awaited(
        lambda: run_with(config, [Scenario(f"{here.file}::{name}", name, steps, here)], [layer], borrow=_SETTINGS), here
    )
