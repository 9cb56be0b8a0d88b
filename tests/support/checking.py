"""Short ways to put a check or a scenario to the test."""

import cueline
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.model.check import Context, Turn
from cueline.model.messages import Message, Reply
from cueline.testing import ScriptedJudge


async def verdict(check, reply, judge=None):
    reply = reply if isinstance(reply, Reply) else Reply(reply)
    asked = Message("user", "Hi")
    return await evaluate(check, Context([Turn(asked, reply)], (asked,), GuardedJudge(judge or ScriptedJudge(), False)))


async def outcome(check, reply, judge=None):
    return (await verdict(check, reply, judge)).outcome


def turn(check="Contains", body="ok", user="Hi", written=""):
    return f"## [USER]\n{user}\n## [AGENT]\n{written}\n### CHECK {check}\n{body}\n"


def played(text, target, **settings):
    [result] = cueline.run(cueline.parse(text), target, **settings).scenarios
    return result


def outcome_in_markdown(check, body, reply, **settings):
    return played(turn(check, body), lambda messages: reply, **settings).outcome
