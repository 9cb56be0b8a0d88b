"""The exceptions that cueline raises, and the wording that they share."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any


@dataclass(frozen=True, slots=True)
class Problem:
    """One fault in a file: where it is, what is wrong, and what to write instead."""

    file: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class CuelineError(Exception):
    """Something could not be tested. It never means that the agent was wrong."""

    def __init__(self, *args: object) -> None:
        # Not at the top, since the pytest plugin imports this module in runs that never use cueline.
        from cueline.support.secrets import redact

        super().__init__(*(redact(each) if isinstance(each, str) else each for each in args))


class UsageError(CuelineError, ValueError):
    """A setting is wrong or missing, so nothing is run."""


class ScenarioError(CuelineError):
    """A scenario file cannot be read. `file` and `line` are those of the first of its `problems`."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = sorted(dict.fromkeys(problems), key=lambda problem: (problem.file, problem.line))
        self.file = self.problems[0].file
        self.line = self.problems[0].line

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class TargetError(CuelineError):
    """A target gave no usable reply. The message says it all, so no traceback is shown."""

    is_outage = False
    """Whether the whole service was out of use, whatever it was asked."""


class TargetUnusable(TargetError):
    """Every further call would end the same way, as with a bad key or an exhausted quota."""

    is_outage = True


class _CarriesReport(Exception):
    def __init__(self, message: str, report: Any = None) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(_CarriesReport, AssertionError):
    """The agent was wrong. `report` has the results."""


class NotChecked(_CarriesReport, CuelineError):
    """Nothing failed, but there was an error, the judge was unsure, or nothing passed. `report` has the results."""


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence to append to "unknown X": the nearest known word, or else all of them."""
    by_lower_case = {name.lower(): name for name in known}
    if near := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[near[0]]}'?"
    return f"Use one of: {', '.join(by_lower_case.values())}." if by_lower_case else "None is defined."


def missing_extra(feature: str, extra: str) -> UsageError:
    """The error for a feature whose optional packages are not installed."""
    return UsageError(f'{feature} needs more packages. Install them with: pip install "cueline[{extra}]"')
