"""What `assert_reliably` returns."""

from dataclasses import dataclass, field

from cueline.model.results import Report
from cueline.model.verdict import Outcome
from cueline.reports.findings import first_problem


@dataclass(frozen=True, slots=True)
class Reliability:
    """How many runs of a conversation passed, and why the others did not."""

    pass_count: int
    fail_count: int
    """The runs that did not pass, which includes errors and unsure verdicts."""
    total_runs: int
    """With `stop_early`, only those that were played."""
    pass_rate: float
    failures: list[str]
    """One reason for each run that did not pass."""
    report: Report = field(repr=False)


def reliability_of(report: Report) -> Reliability:
    """Counts the runs in the report of one scenario. With a matrix, those of all its targets count together."""
    runs = [(run, result) for result in report.scenarios for run in result.runs]
    several = len(report.scenarios) > 1
    failures = [
        f"run {run.number}{f' of {result.target}' * several}: {first_problem(run, result)}"
        for run, result in runs
        if run.outcome is not Outcome.PASSED
    ]
    passed = len(runs) - len(failures)
    return Reliability(passed, len(failures), len(runs), passed / len(runs), failures, report)
