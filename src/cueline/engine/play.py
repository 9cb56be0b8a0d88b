"""Plays one run: the user gives an input, the target replies, and the checks look at the reply."""

from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import takewhile
from time import perf_counter
from typing import Any

from cueline.checks.base import BaseCheck
from cueline.checks.values import shown
from cueline.engine.connections.connection import Connection
from cueline.engine.debugging import pause
from cueline.engine.evaluate import GuardedJudge, evaluate, evaluate_on_long_turn
from cueline.engine.plan import Plan
from cueline.engine.script import TurnScript, script_of
from cueline.model.check import Check, Context
from cueline.model.conversation import Conversation, User
from cueline.model.judging.asked import shorten_questions
from cueline.model.judging.judge import Judge
from cueline.model.messages import NESTED, Input, Message, Reply
from cueline.model.narration import Narrator
from cueline.model.results import Asked, CheckResult, RunResult, Simulating, TurnResult
from cueline.model.scenario import Ask, Breakpoint, Expect, Simulate, Skip, Sleep
from cueline.model.thinking import split_thinking
from cueline.model.verdict import Outcome, Verdict, worst
from cueline.support.calling.faults import as_fault
from cueline.support.calling.threads import one_thread
from cueline.support.errors import Problem, TargetError
from cueline.support.secrets import redacted
from cueline.users.script import ScriptedUser
from cueline.users.simulated import SimulatedUser


class Play:
    """One conversation over one connection. `run` plays the plan's script; `open` and `converse` take any user."""

    conversation: Conversation

    def __init__(self, plan: Plan, connection: Connection, judge: Judge, narrator: Narrator | None = None) -> None:
        self.simulating = Simulating()
        self.user_model = plan.user(self.simulating) if plan.user else None
        """Speaks for a simulated user where no answer fits. A recording puts its own in this place."""
        self.turns: list[TurnResult] = []
        """One for each input that was sent."""
        self._plan = plan
        self._settings = plan.settings
        self._connection = connection
        self._narrator = narrator
        self._judge = GuardedJudge(judge, takes_guess=plan.settings.unsure == "guess", labels=plan.labels)
        self._tools: frozenset[str] | None = None
        self._context: Context | None = None
        """What checks see. It is made again after each change to the conversation."""
        self._since: int | None = None
        """While checks see several turns as one: the index of the first."""
        self._first_state: Any = None
        self._begun = 0
        """How many parts of the script have begun."""
        self._skip: Skip | None = None
        self._is_whole = True
        """Whether each simulation so far came to an end of its own."""
        self._left_at_end = list(plan.settings.at_end)
        self._warnings: dict[Problem, None] = {}

    async def run(self, number: int) -> RunResult:
        """Plays the script. Whatever goes wrong is part of the result."""
        started = perf_counter()
        script = script_of(self._plan.scenario, self._settings)
        result = RunResult(number=number, outcome=Outcome.PASSED, turns=self.turns)
        if self._narrator:
            self._narrator.run_started(number)
        try:
            with one_thread():
                async with AsyncExitStack() as stack:
                    await self.open(stack, [message for turn in script for message in turn.before])
                    await self._follow(script)
                    if self._left_at_end and self._begun == len(script):
                        await self._check_at_end(script[-1])
        except BaseException as error:
            fault = as_fault(error)
            result.outcome, result.reason, result.traceback = Outcome.ERROR, fault.message, fault.traceback
        self.turns += [turn.not_run() for turn in script[self._begun :]]
        if self._left_at_end and self.turns:
            self.turns[-1].checks += script[-1].unchecked(self._left_at_end)
        if self._skip and result.outcome is Outcome.PASSED:
            result.outcome = Outcome.SKIPPED
        result.outcome = worst([result.outcome, *(turn.outcome for turn in self.turns)])
        if self._skip and result.outcome is Outcome.SKIPPED:
            result.reason = self._skip.reason
        result.duration = perf_counter() - started
        if (tally := self._judge.tally).verdicts or tally.labelled:
            result.judging = tally
        shorten_questions(self.turns)
        result.simulating = self.simulating if self.simulating.calls else None
        result.first_state = self._first_state
        result.warnings = tuple(self._warnings)
        result = redacted(result)
        if self._narrator:
            self._narrator.run_ended(result)
        return result

    async def open(self, stack: AsyncExitStack, scripted: Sequence[Message]) -> None:
        """Connects to the target, which must be able to take the `scripted` messages. `stack` disconnects."""
        await self._connection.open(stack, scripted)
        capabilities = self._connection.capabilities
        self._tools = capabilities.tools
        self.conversation = Conversation(as_written=self._settings.history == "written", stateful=capabilities.stateful)

    async def converse(self, user: User, script_for: Callable[[Input], TurnScript]) -> None:
        """Goes on until the user stops or a turn does not pass. `script_for` gives the checks for an input."""
        while not self._skip and (sent := await user.next(self.conversation)) is not None:
            result = await self._take_turn(script_for(sent))
            # A simulated user has nothing to answer after an error.
            if self._has_stopped() or (result.simulated and result.error is not None):
                break

    async def verdict(self, check: Check) -> Verdict:
        """Evaluates a check on the latest reply."""
        if self._context is None:
            named = self._settings.known_tools
            tools = frozenset((*named, *(self._tools or ()))) if named else self._tools
            self._context = self.conversation.context(self._judge, tools, since=self._since)
        self._judge.asked.clear()
        if self._since is not None:
            return await evaluate_on_long_turn(check, self._context, self.conversation.turns[self._since :])
        return await evaluate(check, self._context)

    def undo(self) -> None:
        """Takes back the latest turn."""
        self.conversation.undo()
        self.turns.pop()
        self._context = None

    async def _follow(self, script: list[TurnScript]) -> None:
        for step in script[0].opening:
            await self._pause_or_skip(step)
        expects = (*self._plan.scenario.expects(), *self._settings.shared_checks)
        if any(isinstance(each.check, BaseCheck) and each.check.compares_states for each in expects):
            self._first_state = self.conversation.first_state = await self._connection.first_state()

        def next_turn(_: Input) -> TurnScript:
            self._begun += 1
            return script[self._begun - 1]

        while self._begun < len(script) and not self._has_stopped():
            if simulation := script[self._begun].simulation:
                await self._simulate(simulation, next_turn(script[self._begun].ask.input))
            else:
                turns = takewhile(lambda turn: turn.simulation is None, script[self._begun :])
                await self.converse(ScriptedUser([(turn.before, turn.ask.input) for turn in turns]), next_turn)

    def _has_stopped(self) -> bool:
        is_wrong = bool(self.turns) and self.turns[-1].outcome is not Outcome.PASSED
        return self._skip is not None or (is_wrong and not self._settings.keep_going)

    async def _simulate(self, step: Simulate, script: TurnScript) -> None:
        """Plays the simulation's turns, and adds its ending and the checks on all of them to the last one."""
        questions: list[Asked] = []

        async def expect(condition: Expect) -> Verdict:
            # The user's own conditions have no results, so the ending keeps what they asked the judge.
            verdict = await self._expect(condition)
            questions.extend(self._judge.asked)
            return verdict

        user, first, since = (
            SimulatedUser(step, expect, self.user_model),
            len(self.turns),
            len(self.conversation.turns),
        )

        def turn_for(sent: Input) -> TurnScript:
            before = script.before if len(self.turns) == first else ()
            return TurnScript(before, Ask(sent, step.location), list(script.each_turn), speaker=user.speaker)

        self.conversation.add_messages(script.before)
        await self.converse(user, turn_for)
        ending = Verdict(Outcome.SKIPPED, "a turn did not pass") if user.ending is None else user.ending
        if len(self.turns) == first:
            self.turns.append(script.started())
            if not ending.passed or script.expects:
                outcome = Outcome.ERROR if ending.passed else ending.outcome
                ending = Verdict(outcome, f"the simulation took no turn: {ending.reason}")
            self.turns[-1].outcome = Outcome.PASSED
        result = self.turns[-1]
        self._add(result, script.ending_of(ending), questions)
        others, own = len(result.checks), result.outcome
        # After an error, or with an unsure judge, the conversation is not the one that the checks are about.
        has_ended = ending.outcome in (Outcome.PASSED, Outcome.FAILED)
        self._is_whole &= has_ended
        if has_ended and len(self.conversation.turns) > since:
            self._since, self._context = since, None
            await self._check(script, result)
            self._since, self._context = None, None
        script.add_unchecked(result, others)
        result.outcome = worst([own, result.outcome, *(check.outcome for check in result.checks)])

    async def _check_at_end(self, script: TurnScript) -> None:
        """Adds the checks of `at_end` to the last turn, unless a part of the conversation is missing."""
        if self._skip or not self._is_whole or any(turn.error is not None for turn in self.turns):
            return
        result, self._since, self._context = self.turns[-1], 0, None
        while self._left_at_end:
            checked = script.result_of(self._left_at_end[0], await self._expect(self._left_at_end[0]))
            del self._left_at_end[0]
            self._add(result, checked, self._judge.asked)
            result.outcome = worst([result.outcome, checked.outcome])

    def _add(self, result: TurnResult, checked: CheckResult, questions: Sequence[Asked]) -> None:
        checked.questions = tuple(questions)
        result.checks.append(checked)
        if self._narrator:
            self._narrator.checked(redacted(checked))

    async def _take_turn(self, script: TurnScript) -> TurnResult:
        self.turns.append(result := script.started())
        try:
            if self._narrator:
                self._narrator.asked(redacted(result))
            await self._ask(script, result)
            if self._narrator:
                self._narrator.answered(redacted(result))
            if result.error is None:
                await self._check(script, result)
            else:
                result.outcome = Outcome.ERROR
        finally:
            script.add_unchecked(result)
        if result.outcome is Outcome.PASSED:
            result.outcome = worst([Outcome.PASSED, *[check.outcome for check in result.checks]])
        return result

    async def _ask(self, script: TurnScript, result: TurnResult) -> None:
        ask = script.ask
        try:
            reply = self._received(await self._connection.ask(ask.input, self.conversation.history_for_target()))
        except BaseException as error:
            fault = as_fault(error)
            result.error, result.traceback = fault.message, fault.traceback
        else:
            result.reply, result.error = reply, _why_uncheckable(reply, script)
            for warning in reply.warnings or ():
                self._warnings[Problem(ask.location.file, ask.location.line, warning)] = None
        self.conversation.add_turn(ask.input, result.reply, ask.written)
        self._context = None

    def _received(self, reply: Reply) -> Reply:
        """Prepares a reply for the checks. A recording keeps it as it arrived."""
        for call in reply.tool_calls or ():
            # This is a sub-agent that the target did not know of, and it may have more tools.
            if self._tools is not None and call.name not in self._tools and str(call.id).startswith(NESTED):
                self._tools = None
        return split_thinking(reply)

    async def _check(self, script: TurnScript, result: TurnResult) -> None:
        try:
            for step in script.steps:
                if self._skip:
                    break
                if not isinstance(step, Expect):
                    await self._pause_or_skip(step)
                    continue
                checked = script.result_of(step, await self._expect(step))
                self._add(result, checked, self._judge.asked)
            if self._connection.capabilities.replies_late:
                await self._listen(0)
            result.outcome = Outcome.PASSED
        except TargetError as error:
            result.error = str(error)
            result.outcome = worst([Outcome.ERROR, *(check.outcome for check in result.checks)])

    async def _pause_or_skip(self, step: Sleep | Skip | Breakpoint) -> None:
        if isinstance(step, Skip):
            self._skip = step
        elif isinstance(step, Breakpoint):
            await pause(step.location, self.conversation.turns)
        else:
            await self._listen(step.seconds)

    async def _expect(self, expect: Expect) -> Verdict:
        """With `within`, the check is tried again whenever more of the reply arrives."""
        deadline = self._connection.waited + (expect.within or 0)
        if self._connection.capabilities.replies_late:
            await self._listen(0)
        while not (verdict := await self.verdict(expect.check)).passed and expect.within is not None:
            left = round(deadline - self._connection.waited, 6)
            if left <= 0 or not await self._listen(left, until_more=True):
                return replace(verdict, reason=f"not within {expect.within:g} s: {verdict.reason}")
        for warning in verdict.warnings if verdict.passed else ():
            self._warnings[Problem(expect.location.file, expect.location.line, f"{expect.name}: {warning}")] = None
        return verdict

    async def _listen(self, seconds: float, *, until_more: bool = False) -> bool:
        """Takes in what the agent said late, and says whether there was anything."""
        if (reply := await self._connection.listen(seconds, until_more=until_more)) is None or not self.turns:
            return False
        self.turns[-1].reply = reply = self._received(reply)
        self.conversation.update_reply(reply)
        self._context = None
        return True


def _why_uncheckable(reply: Reply, script: TurnScript) -> str | None:
    if reply.ending == "filtered":
        return "the reply was filtered by the provider's content filter, so there is nothing to check"
    if reply.response and not 200 <= reply.response["status"] < 300 and not script.expects_status:
        body = f" It sent {shown(reply.response['body'])}." if reply.response.get("body") else ""
        return (
            f"the agent answered with HTTP {reply.response['status']}.{body} "
            "If that is intended, assert the status with 'invokeResponse'."
        )
    return None
