"""Plays a conversation that already took place: the log supplies both the inputs and the replies."""

from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any

from cueline.engine.plan import Plan
from cueline.engine.play import Play
from cueline.formats.logs.rows import Row
from cueline.model.messages import Input, Message, Reply
from cueline.model.results import RunResult
from cueline.model.scenario import Ask, Say, Scenario, Step
from cueline.model.target import Capabilities
from cueline.model.verdict import Outcome
from cueline.support.secrets import redact

_NO_CHECK = "this conversation has no check. Give the row 'checks', or set 'always' or 'at_end', or pass --always."


class LoggedConnection:
    """Gives the replies of a log, in order."""

    capabilities = Capabilities()
    waited = 0.0

    def __init__(self, replies: Iterator[Reply]) -> None:
        self._replies = replies

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        pass

    async def first_state(self) -> Any:
        return None

    async def ask(self, input: Input, history: Sequence[Message]) -> Reply:
        return next(self._replies)

    async def listen(self, seconds: float, *, until_more: bool) -> Reply | None:
        return None


async def play_row(row: Row, plan: Plan, number: int) -> RunResult:
    """Checks the row as one run. `plan` has the settings and the judge, and the row supplies the steps."""
    if problem := row.problem or (None if row.checks or plan.settings.shared_checks else _NO_CHECK):
        reason = redact(f"{row.location}: {problem}")
        return RunResult(number=number, outcome=Outcome.ERROR, reason=reason, logged=True, turns=[])
    steps: list[Step] = []
    for turn in row.turns:
        if turn.before:
            steps += [Say(message, row.location) for message in turn.before]
        steps.append(Ask(turn.input, row.location))
    settings = replace(plan.settings, at_end=(*plan.settings.at_end, *row.checks)) if row.checks else plan.settings
    plan = replace(plan, scenario=Scenario(row.name, row.name, tuple(steps), row.location), settings=settings)
    run = await Play(plan, LoggedConnection(turn.reply for turn in row.turns), plan.judge).run(number)
    run.logged = True
    return run
