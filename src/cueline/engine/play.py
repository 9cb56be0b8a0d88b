"""Plays one run of one scenario."""

import asyncio
from contextlib import AsyncExitStack
from copy import deepcopy
from dataclasses import replace
from time import perf_counter
from typing import cast

from cueline.checks.values import shown
from cueline.core.calls import metered, timed
from cueline.core.checking import Context, Turn
from cueline.core.errors import TargetError
from cueline.core.faults import as_fault
from cueline.core.messages import Message, Reply, in_history
from cueline.core.narration import Narrator
from cueline.core.plain import plain_reply
from cueline.core.results import RunResult, TurnResult
from cueline.core.scenario import Breakpoint, Expect, Skip, Sleep
from cueline.core.secrets import redacted
from cueline.core.targeting import Listener, Run, Session
from cueline.core.threads import one_thread
from cueline.core.tools import CannedFunctions
from cueline.core.verdict import Outcome, Verdict, worst
from cueline.engine.debugging import pause
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.engine.plan import Plan
from cueline.engine.script import TurnScript, script_of
from cueline.engine.surroundings import Observers, enter_around, require_tools_taken


class Play:
    def __init__(self, plan: Plan, number: int, narrator: Narrator | None = None) -> None:
        self._plan = plan
        self._settings = plan.settings
        self._number = number
        self._narrator = narrator
        self._judge = GuardedJudge(plan.judge, takes_guess=plan.settings.unsure == "guess")
        self._script = script_of(plan.scenario, plan.settings)
        self._history: list[Message] = []
        self._turns: list[Turn] = []
        self._stateful = False
        self._listener: Listener | None = None
        self._skip: Skip | None = None
        self._run = Run(
            scenario=self._plan.scenario.name,
            number=self._number,
            context=deepcopy(dict(self._settings.context)),
            options=deepcopy(dict(self._settings.options)),
            retries=self._settings.retries,
            _canned=CannedFunctions(plan.scenario.tools),
        )
        self._observers = Observers(self._run)

    async def run(self) -> RunResult:
        started = perf_counter()
        turns = [turn.not_run() for turn in self._script]
        result = RunResult(number=self._number, outcome=Outcome.PASSED, turns=turns)
        if self._narrator:
            self._narrator.run_started(self._number)
        try:
            await self._converse(turns)
        except BaseException as error:
            fault = as_fault(error)
            result.outcome, result.reason, result.traceback = Outcome.ERROR, fault.message, fault.traceback
        if self._skip and result.outcome is Outcome.PASSED:
            result.outcome = Outcome.SKIPPED
        result.outcome = worst([result.outcome, *(turn.outcome for turn in turns)])
        if self._skip and result.outcome is Outcome.SKIPPED:
            result.reason = self._skip.reason
        result.duration = perf_counter() - started
        result.judging = self._judge.tally if self._judge.tally.verdicts else None
        result = redacted(result)
        if self._narrator:
            self._narrator.run_ended(result)
        return result

    async def _converse(self, results: list[TurnResult]) -> None:
        with one_thread():
            async with AsyncExitStack() as stack:
                session = await self._open_session(stack)
                self._listener = cast(Listener, session) if hasattr(session, "listen") else None
                for step in self._script[0].opening:
                    await self._interlude(step)
                for script, result in zip(self._script, results, strict=True):
                    if self._skip:
                        break
                    await self._take_turn(session, script, result)
                    if result.outcome is not Outcome.PASSED and not self._settings.keep_going:
                        break

    async def _open_session(self, stack: AsyncExitStack) -> Session:
        target = self._plan.target
        if self._settings.around is not None:
            target = await enter_around(self._settings.around, self._run, stack) or target
        if target is None:
            raise TargetError("there is no target to test. Yield one from 'around', or set 'target'.")
        self._stateful = getattr(target, "stateful", False)
        if self._stateful and not getattr(target, "takes_messages", False):
            self._require_only_inputs()
        async with timed("the target"):
            session = await stack.enter_async_context(target.session(self._run))
        require_tools_taken(self._run)
        return session

    def _require_only_inputs(self) -> None:
        for message in (message for turn in self._script for message in turn.before):
            raise TargetError(
                f"this target keeps its own conversation, so a scripted {message.role} message cannot be delivered. "
                "Remove that message, or test a target that takes a history."
            )

    async def _take_turn(self, session: Session, script: TurnScript, result: TurnResult) -> None:
        if self._narrator:
            self._narrator.asked(redacted(result))
        self._history += script.before
        await self._ask(session, script, result)
        self._history.append(in_history(script.ask.input))
        if self._narrator:
            self._narrator.answered(redacted(result))
        if result.reply is not None:
            self._turns.append(Turn(script.ask.input, result.reply))
        if result.reply is None or result.error is not None:
            result.outcome = Outcome.ERROR
        else:
            await self._follow_up(script, result)
        self._remember(script, result.reply)

    async def _ask(self, session: Session, script: TurnScript, result: TurnResult) -> None:
        history = script.before if self._stateful else tuple(self._history)
        try:
            async with metered("the target") as stopwatch:
                reply = await session.send(script.ask.input, history)
                latency = stopwatch.elapsed
            if not isinstance(reply, Reply):
                raise TargetError(f"the target's session returned {type(reply).__name__}. Return a cueline.Reply.")
            result.reply = plain_reply(reply, latency)
            self._observers.start_turn()
            result.reply = await self._observers.completed(result.reply)
        except BaseException as error:
            fault = as_fault(error)
            result.error, result.traceback = fault.message, fault.traceback
        else:
            if reply.ending == "filtered":
                result.error = "the reply was filtered by the provider's content filter, so there is nothing to check"
            elif reply.response and not 200 <= reply.response["status"] < 300 and not script.expects_status:
                body = f" It sent {shown(reply.response['body'])}." if reply.response.get("body") else ""
                result.error = (
                    f"the agent answered with HTTP {reply.response['status']}.{body} "
                    "If that is intended, assert the status with 'invokeResponse'."
                )

    async def _follow_up(self, script: TurnScript, result: TurnResult) -> None:
        places = iter(range(len(result.checks)))
        try:
            for step in script.steps:
                if self._skip:
                    break
                if not isinstance(step, Expect):
                    await self._interlude(step, result)
                    continue
                checked = result.checks[next(places)] = script.result_of(step, await self._verdict(step, result))
                if self._narrator:
                    self._narrator.checked(redacted(checked))
            await self._listen(0, result)
        except TargetError as error:
            result.error = str(error)
        own = Outcome.PASSED if result.error is None else Outcome.ERROR
        result.outcome = worst([own, *(check.outcome for check in result.checks)])

    async def _interlude(self, step: Sleep | Skip | Breakpoint, result: TurnResult | None = None) -> None:
        if isinstance(step, Skip):
            self._skip = step
        elif isinstance(step, Breakpoint):
            await pause(step.location, self._turns)
        elif self._listener and result:
            await self._listen(step.seconds, result)
        else:
            await asyncio.sleep(step.seconds)

    async def _verdict(self, expect: Expect, result: TurnResult) -> Verdict:
        deadline = perf_counter() + (expect.within or 0)
        last_look = False
        await self._listen(0, result)
        while True:
            verdict = await evaluate(expect.check, Context(tuple(self._turns), tuple(self._history), self._judge))
            if verdict.passed or expect.within is None:
                return verdict
            left = deadline - perf_counter()
            # With no time left, there is still one look at what came while a judge was thinking.
            if last_look or not await self._listen(max(left, 0), result, until_more=True):
                return replace(verdict, reason=f"not within {expect.within:g} s: {verdict.reason}")
            last_look = left <= 0

    async def _listen(self, seconds: float, result: TurnResult, *, until_more: bool = False) -> bool:
        """Takes in what the agent said late, and says whether there was anything."""
        if not self._listener or (reply := await self._listener.listen(seconds, until_more=until_more)) is None:
            return False
        result.reply = await self._observers.completed(plain_reply(reply, self._turns[-1].reply.latency))
        self._turns[-1] = Turn(self._turns[-1].input, result.reply)
        return True

    def _remember(self, script: TurnScript, reply: Reply | None) -> None:
        # A stateful target remembers what it really said, and the judge should see the same.
        if script.ask.written is not None and self._settings.history == "written" and not self._stateful:
            self._history.append(script.ask.written)
        elif reply is not None and (reply.text is not None or reply.tool_calls):
            self._history.append(Message("assistant", reply.text or "", tuple(reply.tool_calls or ())))
