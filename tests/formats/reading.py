"""Short ways to read a scenario and look at the result."""

import pytest

from cueline.formats.files import parse
from cueline.model.check import Context, Turn
from cueline.model.messages import Message, Reply
from cueline.model.scenario import Ask, Expect
from cueline.model.verdict import Outcome
from cueline.support.errors import ScenarioError

TURN = "## [USER]\nHi\n## [AGENT]\nHello\n"
CHECK = "### CHECK Contains\nHello\n"


def one(text):
    [scenario] = parse(text)
    return scenario


def asks(scenario):
    return [step for step in scenario.steps if isinstance(step, Ask)]


def expects(scenario):
    return [step for step in scenario.steps if isinstance(step, Expect)]


def problems(text):
    with pytest.raises(ScenarioError) as caught:
        parse(text)
    return [(problem.line, problem.message) for problem in caught.value.problems]


def assert_problem(text, line, words):
    [(found_line, message)] = problems(text)
    assert (found_line, words in message) == (line, True), message


async def passes(expect, reply):
    reply = Reply(reply) if isinstance(reply, str) else reply
    sent = Message("user", "Hi")
    verdict = await expect.check(reply, Context([Turn(sent, reply)], (sent,), judge=None))
    assert verdict.outcome in (Outcome.PASSED, Outcome.FAILED), verdict
    return verdict.outcome is Outcome.PASSED
