"""What `assert_reliably` returns."""

from dataclasses import dataclass, field

from cueline.model.results import Report
from cueline.model.verdict import Outcome
from cueline.reports.findings import first_problem


@dataclass(frozen=True, slots=True)
class Reliability:
    pass_count: int
    fail_count: int
    """The runs that did not pass, be it a failure, an error or an unsure verdict."""
    total_runs: int
    """With `stop_early`, only those that were played."""
    pass_rate: float
    failures: list[str]
    """Why each of the others did not pass."""
    report: Report = field(repr=False)


def reliability_of(report: Report) -> Reliability:
    [result] = report.scenarios
    runs = result.runs
    failures = [f"run {run.number}: {first_problem(run, result)}" for run in runs if run.outcome is not Outcome.PASSED]
    passed = len(runs) - len(failures)
    return Reliability(passed, len(failures), len(runs), passed / len(runs), failures, report)
