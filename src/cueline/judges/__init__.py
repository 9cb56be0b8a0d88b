"""The built-in judges, and the protocol for adding more."""

from cueline.judges.local import LocalJudge
from cueline.judges.model import ModelJudge
from cueline.model.judging.judge import Judge, Question
from cueline.model.verdict import Outcome, Verdict

__all__ = ["Judge", "LocalJudge", "ModelJudge", "Outcome", "Question", "Verdict"]
