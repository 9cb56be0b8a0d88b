"""Turns the object that a user has into a judge."""

from cueline.judges.function import FunctionJudge
from cueline.judges.local import LocalJudge
from cueline.judges.model import ModelJudge
from cueline.model.judge import Judge
from cueline.targets.python.function import signature_of


def as_judge(obj: object, *, votes: int = 1, prompt: str | None = None) -> Judge:
    if isinstance(obj, LocalJudge | ModelJudge | FunctionJudge):
        return obj
    if callable(obj) and next(iter(signature_of(obj).parameters), None) == "question":
        return FunctionJudge(obj)
    return ModelJudge(obj, votes=votes, prompt=prompt)
