"""The user of a `[SIMULATE]` step, who answers by rules, and asks a model where no rule fits."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from msgspec import Struct

from cueline.checks.values import shown
from cueline.model.conversation import Conversation
from cueline.model.messages import Message
from cueline.model.scenario import Expect, Simulate
from cueline.model.verdict import Outcome, Verdict
from cueline.support.calling.faults import as_fault


class Utterance(Struct, frozen=True, omit_defaults=True):
    """What the user says next. With `done`, the simulation ends once any text has been answered."""

    say: str = ""
    done: bool = False


class UserModel(Protocol):
    """Decides what the user says where no answer fits."""

    async def __call__(self, step: Simulate, conversation: Conversation) -> Utterance: ...


class SimulatedUser:
    """Plays one simulation. Afterwards, `ending` says why it ended, and whether that is a pass."""

    def __init__(self, step: Simulate, test: Callable[[Expect], Awaitable[Verdict]], model: UserModel | None) -> None:
        """`test` evaluates a condition on the latest reply."""
        self.ending: Verdict | None = None
        self.speaker = ""
        """Where the latest message came from: `say`, `answer 2` or `model`."""
        self._step = step
        self._test = test
        self._model = model
        self._sent = 0
        self._is_done = False

    async def next(self, conversation: Conversation) -> Message | None:
        said = await self._choose(conversation)
        if isinstance(said, Verdict):
            self.ending = said
            return None
        self._sent += 1
        return Message("user", said)

    async def _choose(self, conversation: Conversation) -> str | Verdict:
        step = self._step
        if not self._sent and step.say is not None:
            self.speaker = "say"
            return step.say
        until = await self._test(step.until) if step.until and conversation.turns else None
        if until is not None and until.passed:
            return Verdict(Outcome.PASSED, f"'until' holds: {until.reason}".removesuffix(": "))
        if until is not None and until.outcome is not Outcome.FAILED:
            return _undecided("'until'", until)
        if self._is_done:
            return self._stopped(until)
        is_last = self._sent >= step.max_turns
        # After the last reply, the user may still be content with it, unless `until` says otherwise.
        said = None if is_last and step.until else await self._utterance(conversation)
        if isinstance(said, Verdict) and not (is_last and said.outcome is Outcome.FAILED):
            return Verdict(Outcome.ERROR, said.reason) if said.outcome is Outcome.FAILED else said
        if isinstance(said, Utterance) and not said.say:
            return self._stopped(until)
        if not isinstance(said, Utterance) or is_last:
            unmet = "" if until is None else f", and 'until' does not hold: {until.reason}"
            return Verdict(Outcome.FAILED, f"the conversation reached 'max_turns' ({step.max_turns}){unmet}")
        self._is_done = said.done
        return said.say

    async def _utterance(self, conversation: Conversation) -> Utterance | Verdict:
        """A failed verdict means that no answer fits, and that there is no model to ask."""
        for number, answer in enumerate(self._step.answers if conversation.turns else (), 1):
            verdict = await self._test(answer.when)
            if verdict.passed:
                self.speaker = f"answer {number}"
                return Utterance(answer.say, answer.stop)
            # The next answer may be the wrong one, if this one did fit.
            if verdict.outcome is not Outcome.FAILED:
                return _undecided(f"'when' of answer {number}", verdict)
        if self._model is None:
            reply = f"the reply {shown(conversation.turns[-1].reply)}" if conversation.turns else "no reply"
            return Verdict(
                Outcome.FAILED, f"no answer fits {reply}. Add one to 'answers', or name a model with --user."
            )
        self.speaker = "model"
        try:
            return await self._model(self._step, conversation)
        except BaseException as error:
            reason = f"the simulated user's model failed, which is no fault of the agent: {as_fault(error).message}"
            return Verdict(Outcome.ERROR, reason)

    def _stopped(self, until: Verdict | None) -> Verdict:
        stopped = f"the user stopped ({self.speaker})"
        if self._step.until is None:
            return Verdict(Outcome.PASSED, stopped)
        if until is None:
            return Verdict(Outcome.ERROR, f"{stopped} before it said anything")
        return Verdict(Outcome.FAILED, f"{stopped}, but 'until' does not hold: {until.reason}")


def _undecided(what: str, verdict: Verdict) -> Verdict:
    return Verdict(verdict.outcome, f"{what} could not be decided: {verdict.reason}")
