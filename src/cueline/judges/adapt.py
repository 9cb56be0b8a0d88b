"""Turns the object that a user has, such as a function that takes a `Question`, into a judge."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from cueline.judges.local import LocalJudge
from cueline.judges.model import ModelJudge
from cueline.model.judging.judge import Judge, Question
from cueline.model.verdict import Outcome, Verdict, holds
from cueline.support.calling.calls import call_limits, metered
from cueline.support.calling.threads import call
from cueline.support.secrets import clipped
from cueline.targets.lifetime import Wrapper
from cueline.targets.python.function import signature_of


def as_judge(obj: object, *, votes: int = 1, prompt: str | None = None) -> Judge:
    """Returns a judge as it is. Wraps a function that takes `question`, or any target, as a judge."""
    if isinstance(obj, LocalJudge | ModelJudge | FunctionJudge):
        return obj
    if callable(obj) and next(iter(signature_of(obj).parameters), None) == "question":
        return FunctionJudge(obj)
    return ModelJudge(obj, votes=votes, prompt=prompt)


class FunctionJudge(Wrapper):
    """Calls `function` with each question. It must return a `Verdict` or a bool."""

    def __init__(self, function: Callable[[Question], Any]) -> None:
        super().__init__(function)
        self.function = function

    @property
    def fingerprint(self) -> str | None:
        return getattr(self.function, "fingerprint", None)

    async def __call__(self, question: Question) -> Verdict:
        async with metered("the judge"):
            # This call holds a slot. A judge that it asks in turn must not wait for another: there may be only one.
            token = call_limits.set(replace(call_limits.get(), slots=None))
            try:
                answer = await call(self.function, question)
            finally:
                call_limits.reset(token)
        if isinstance(answer, bool):
            return holds(answer, "the judge says that it holds", "the judge says that it does not hold")
        if not isinstance(answer, Verdict):
            return Verdict(Outcome.ERROR, f"the judge returned {clipped(repr(answer))}. Return a Verdict or a bool.")
        if answer.outcome is Outcome.SKIPPED:
            return Verdict(Outcome.ERROR, "a judge cannot skip a check. Return the outcome 'unsure' instead.")
        return answer
