"""The judge that runs on the user's CPU."""

from cueline.judges.local.judge import LocalJudge

__all__ = ["LocalJudge"]
