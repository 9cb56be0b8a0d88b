"""The built-in judges, and the protocol for adding more."""

from cueline.core.judging import Judge, Question
from cueline.core.verdict import Outcome, Verdict
from cueline.judges.local import LocalJudge
from cueline.judges.model import ModelJudge

__all__ = ["Judge", "LocalJudge", "ModelJudge", "Outcome", "Question", "Verdict"]
