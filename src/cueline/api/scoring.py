"""Checks the conversations of logs as they are read: `cueline.score`, and the scorer behind it and the command."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from sys import maxsize
from time import perf_counter
from typing import Any

from cueline import running_test
from cueline.api import unchecked
from cueline.api.functions import hand_over
from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.checks.base import as_check
from cueline.engine.connections.logged import play_row
from cueline.engine.plan import Plan, result_of
from cueline.engine.repeats import conclude
from cueline.formats.logs.rows import Log, Row, name_of
from cueline.formats.paths import name_in_project
from cueline.model.results import CheckResult, Report, RunResult, ScenarioResult
from cueline.model.scenario import Location, Scenario
from cueline.model.settings import JUDGE_SETTINGS, Settings
from cueline.model.verdict import Outcome
from cueline.project.config import Project, project_for_python
from cueline.project.shards import StreamedShard
from cueline.project.suite import unreadable
from cueline.support.calling.calls import CallLimits, call_limits
from cueline.support.disk import real_path
from cueline.support.errors import Problem, ScenarioError, UsageError
from cueline.support.secrets import protect_environment, redact, redacted

SCORE_SETTINGS = (*JUDGE_SETTINGS, "jobs", "pass_rate", "strict", "known_tools", "label", "always", "at_end")
"""The settings that mean something where no agent is called."""

# A log is checked as it is: whole, with nothing added, and with as many runs as it has rows.
_AS_LOGGED = {"keep_going": True, "initial_messages": (), "stop_early": False}
_TARGET = "log"
_NO_CALLS = (
    "no row of {file} shows a tool call, so they may have been stripped, and this check could not have seen one. "
    "Log the calls, or add a conversation in which the agent calls a tool."
)

OnRun = Callable[[Outcome, int], None]
"""Gets the outcome of each row, and how many bytes of all the logs have been read."""


@dataclass(slots=True)
class _Rows:
    """The rows of one log that share an id."""

    name: str
    location: Location
    count: int = 0
    runs: list[RunResult] = field(default_factory=list)
    call_warnings: tuple[Problem, ...] = ()
    """They apply if the whole log turns out to show no call."""


class Scorer:
    """Scores some logs, once."""

    def __init__(
        self,
        project: Project,
        *layers: Mapping[str, Any],
        messages: str | None = None,
        shard: str | None = None,
        passed_text: bool = True,
    ) -> None:
        """`layers` are validated settings. The keywords are those of `score`."""
        self._runner = Runner(project, *layers)
        self.settings = Settings.from_layers(project.settings, *layers, _AS_LOGGED, {"runs": maxsize})
        self._settings_by_runs: dict[int, Settings] = {}
        self._expression = messages
        self._shard = None if shard is None else StreamedShard(shard)
        self._passed_text = passed_text
        self._entries: list[_Rows | ScenarioResult] = []
        self._with_calls: set[str] = set()
        """The files that show a tool call."""
        self._bytes_read = 0
        self._stopped_at: Location | None = None
        """Where reading has got to, until all logs have been read."""
        self._plan: Plan | None = None

    async def score(
        self, paths: Sequence[Path], on_start: Callable[[], None] | None = None, on_run: OnRun | None = None
    ) -> Report:
        """Checks every row. Only the results stay in memory."""
        started, project, settings = perf_counter(), self._runner.project, self.settings
        with project.active():
            protect_environment()
            files = {name_in_project(real_path(path), real_path(project.root)): path for path in paths}
            rows = self._rows([Log(path, file, self._expression) for file, path in files.items()])
            limits = CallLimits(asyncio.Semaphore(settings.jobs), settings.timeout, settings.retries)
            try:
                self._plan = plan = await self._runner.plan_without_target(settings, _TARGET)
                if on_start:
                    on_start()
                # More rows than slots are open, so that a row being checked leaves no slot of the judge idle.
                async with asyncio.TaskGroup() as tasks:
                    for _ in range(1 if settings.jobs == 1 else 2 * settings.jobs):
                        tasks.create_task(self._work(rows, plan, limits, on_run))
            finally:
                await self._runner.close()
        return self._report(started)

    def score_blocking(self, paths: Sequence[Path], on_start: Callable[[], None], on_run: OnRun) -> Report:
        """For the command: Ctrl-C ends the scoring, and the report has what finished."""
        started = perf_counter()
        try:
            return block_on(self.score(paths, on_start, on_run))
        except KeyboardInterrupt:
            if not self._entries:
                raise
        return self._report(started)

    def _rows(self, logs: Sequence[Log]) -> Iterator[tuple[Row, _Rows]]:
        for log in logs:
            try:
                yield from self._rows_of(log)
            except ScenarioError as error:
                self._entries.append(unreadable(error))
        self._stopped_at = None

    def _rows_of(self, log: Log) -> Iterator[tuple[Row, _Rows]]:
        groups: dict[str, _Rows | None] = {}
        bytes_before = self._bytes_read
        for value in log:
            self._stopped_at = location = Location(log.file, value.line)
            self._bytes_read = bytes_before + log.values.bytes_read
            if (name := name_of(value)) not in groups:
                is_own = self._shard is None or self._shard.takes(f"{log.file}::{name}")
                groups[name] = new = _Rows(name, location) if is_own else None
                self._entries += [new] if new else []
            # The rows of other shards are read only to learn whether the log shows calls.
            if (group := groups[name]) is None and log.file in self._with_calls:
                continue
            row = log.row(value)
            if any(turn.reply.tool_calls for turn in row.turns):
                self._with_calls.add(log.file)
            if group is not None:
                group.count += 1
                yield row, group
        if not groups:
            raise ScenarioError(Problem(log.file, 1, "this log has no conversation. Write one in each row."))

    async def _work(
        self, rows: Iterator[tuple[Row, _Rows]], plan: Plan, limits: CallLimits, on_run: OnRun | None
    ) -> None:
        call_limits.set(limits)
        forbidding = [each.location for each in plan.settings.shared_checks if as_check(each.check).forbids_calls]
        for row, group in rows:
            run = await play_row(row, plan, group.count)
            if run.turns and row.location.file not in self._with_calls:
                own = [each.location for each in row.checks if as_check(each.check).forbids_calls]
                group.call_warnings += tuple(_no_calls(place, row.location.file) for place in (*forbidding, *own))
            if run.outcome is Outcome.PASSED and not self._passed_text:
                _leave_text_out(run)
            group.runs.append(run)
            if on_run:
                on_run(run.outcome, self._bytes_read)
            # Exact checks never wait, so without this Ctrl-C would not be noticed.
            await asyncio.sleep(0)

    def _report(self, started: float) -> Report:
        results = [each if isinstance(each, ScenarioResult) else self._conclude(each) for each in self._entries]
        if self._stopped_at is not None:
            rest = _scenario(f"the rows after line {self._stopped_at.line}", self._stopped_at)
            results.append(_interrupted(result_of(rest, _TARGET, Outcome.ERROR)))
        report = self._runner.report_of(results, started)
        report.shard = self._shard.shard() if self._shard else None
        return report

    def _conclude(self, group: _Rows) -> ScenarioResult:
        assert self._plan
        warnings = () if group.location.file in self._with_calls else tuple(dict.fromkeys(group.call_warnings))
        scenario = _scenario(group.name, group.location, warnings)
        plan = replace(self._plan, scenario=scenario, settings=self._for_runs(group.count))
        result = conclude(plan, group.runs)
        if len(group.runs) < group.count and result.outcome is Outcome.ERROR:
            _interrupted(result)
        return redacted(result) if result.reason or result.warnings else result

    def _for_runs(self, count: int) -> Settings:
        if count not in self._settings_by_runs:
            required = self.settings.required and min(self.settings.required, count)
            self._settings_by_runs[count] = replace(self.settings, runs=count, required=required)
        return self._settings_by_runs[count]


def _scenario(name: str, location: Location, warnings: tuple[Problem, ...] = ()) -> Scenario:
    name = redact(name)
    return Scenario(f"{location.file}::{name}", name, (), location, warnings=warnings)


def _interrupted(result: ScenarioResult) -> ScenarioResult:
    result.interrupted, result.reason = True, "interrupted before it finished"
    return result


@lru_cache(maxsize=64)
def _no_calls(check: Location, file: str) -> Problem:
    return Problem(check.file, check.line, _NO_CALLS.format(file=file))


def _leave_text_out(run: RunResult) -> None:
    """Keeps each check once, and not its reason, which may quote a reply."""
    checks = dict.fromkeys(
        (check.name, check.line, check.detail, check.file) for turn in run.turns for check in turn.checks
    )
    run.turns, run.checks = [], tuple(_passed(*each) for each in checks)


@lru_cache(maxsize=256)
def _passed(name: str, line: int, detail: str, file: str | None) -> CheckResult:
    return CheckResult(name=name, line=line, outcome=Outcome.PASSED, reason="", detail=detail, file=file)


Logs = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


@unchecked.must_be_awaited
async def score_async(
    logs: Logs, *, messages: str | None = None, shard: str | None = None, passed_text: bool = True, **settings: Any
) -> Report:
    """The async form of `score`."""
    given = [logs] if isinstance(logs, str | os.PathLike) else list(logs)
    if not all(isinstance(each, str | os.PathLike) for each in given):
        raise TypeError("expected the path of a log, or a list of paths.")
    project, test = project_for_python(settings.pop("profile", None)), running_test.current
    layer = project.valid_settings(settings)
    if idle := [name for name in layer if name not in SCORE_SETTINGS]:
        raise UsageError(f"'{idle[0]}' has no effect on a log. Use one of: {', '.join(SCORE_SETTINGS)}.")
    flags = {name: value for name, value in test.settings.items() if name in SCORE_SETTINGS}
    scorer = Scorer(
        project, project.valid_settings(flags), layer, messages=messages, shard=shard, passed_text=passed_text
    )
    report = await scorer.score([Path(each) for each in given])
    return hand_over(report, lambda _: scorer.settings.strict, test)


def score(
    logs: Logs, *, messages: str | None = None, shard: str | None = None, passed_text: bool = True, **settings: Any
) -> Report:
    """Check the conversations in log files, and return the report. No agent is called, and a failure raises nothing.

    `messages` is a JMESPath expression that finds the conversation in a row, and `shard` is such as "1/4". Without
    `passed_text`, the results leave out the conversations that passed. Other keywords are settings, such as `always`.
    """
    __tracebackhide__ = True
    return block_on(score_async(logs, messages=messages, shard=shard, passed_text=passed_text, **settings))
