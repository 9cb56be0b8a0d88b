"""Plays one run of one scenario."""

from contextlib import AsyncExitStack
from copy import deepcopy
from time import perf_counter

from cueline.core.calls import metered, timed
from cueline.core.checking import Context, Turn
from cueline.core.errors import TargetError
from cueline.core.faults import as_fault
from cueline.core.messages import Message, Reply, as_message
from cueline.core.narration import Narrator
from cueline.core.plain import plain_reply
from cueline.core.results import RunResult, TurnResult
from cueline.core.secrets import redacted
from cueline.core.targeting import Run, Session
from cueline.core.threads import one_thread
from cueline.core.verdict import Outcome, worst
from cueline.engine.evaluate import GuardedJudge, evaluate
from cueline.engine.plan import Plan
from cueline.engine.script import TurnScript, script_of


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
        result.outcome = worst([result.outcome, *(turn.outcome for turn in turns)])
        result.duration = perf_counter() - started
        result = redacted(result)
        if self._narrator:
            self._narrator.run_ended(result)
        return result

    async def _converse(self, results: list[TurnResult]) -> None:
        with one_thread():
            async with AsyncExitStack() as stack:
                session = await self._open_session(stack)
                for script, result in zip(self._script, results, strict=True):
                    await self._take_turn(session, script, result)
                    if result.outcome is not Outcome.PASSED and not self._settings.keep_going:
                        break

    async def _open_session(self, stack: AsyncExitStack) -> Session:
        run = Run(
            scenario=self._plan.scenario.name,
            number=self._number,
            context=deepcopy(dict(self._settings.context)),
            options=deepcopy(dict(self._settings.options)),
            retries=self._settings.retries,
        )
        target = self._plan.target
        self._stateful = getattr(target, "stateful", False)
        if self._stateful and not getattr(target, "takes_messages", False):
            self._require_only_inputs()
        async with timed("the target"):
            return await stack.enter_async_context(target.session(run))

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
        self._history.append(as_message(script.ask.input))
        if self._narrator:
            self._narrator.answered(redacted(result))
        if result.reply is not None:
            self._turns.append(Turn(script.ask.input, result.reply))
        if result.reply is None or result.error is not None:
            result.outcome = Outcome.ERROR
        else:
            await self._check(script, result)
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
        except BaseException as error:
            fault = as_fault(error)
            result.error, result.traceback = fault.message, fault.traceback
        else:
            if reply.ending == "filtered":
                result.error = "the reply was filtered by the provider's content filter, so there is nothing to check"

    async def _check(self, script: TurnScript, result: TurnResult) -> None:
        context = Context(tuple(self._turns), tuple(self._history), self._judge)
        for index, expect in enumerate(script.expects):
            result.checks[index] = script.result_of(expect, await evaluate(expect.check, context))
            if self._narrator:
                self._narrator.checked(redacted(result.checks[index]))
        result.outcome = worst([Outcome.PASSED, *(check.outcome for check in result.checks)])

    def _remember(self, script: TurnScript, reply: Reply | None) -> None:
        # A stateful target remembers what it really said, and the judge should see the same.
        if script.ask.written is not None and self._settings.history == "written" and not self._stateful:
            self._history.append(script.ask.written)
        elif reply is not None and (reply.text is not None or reply.tool_calls):
            self._history.append(Message("assistant", reply.text or "", tuple(reply.tool_calls or ())))
