"""Plays many runs at once, keeping `jobs` calls in flight."""

import asyncio
from collections import Counter, deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field

from cueline.engine.connections.around import SECONDS_TO_TEAR_DOWN
from cueline.engine.one_run import run_once
from cueline.engine.plan import Plan
from cueline.engine.repeats import conclude, is_decided
from cueline.engine.storage.recordings import ScenarioRecording
from cueline.engine.warnings import add_warnings
from cueline.model.narration import Narrator, narrate
from cueline.model.results import RunResult, ScenarioResult, title_of
from cueline.model.verdict import Outcome, worst
from cueline.support.calling.calls import CallLimits, call_limits
from cueline.support.errors import Problem
from cueline.support.secrets import redacted

OnResult = Callable[[Plan, ScenarioResult], None]

_SECONDS_TO_UNWIND = 0.5

current_plan: ContextVar[Plan | None] = ContextVar("cueline_current_plan", default=None)
"""Whose run this is, so that what an agent prints can be traced to its scenario."""
shared_slots: ContextVar[asyncio.Semaphore | None] = ContextVar("cueline_shared_slots", default=None)
"""Set it around overlapping calls of `play_all`, to give them one limit on calls."""


async def play_all(plans: Sequence[Plan], on_result: OnResult, narrator: Narrator | None = None) -> None:
    """Give each plan's result to `on_result`, once. If cancelled, the unfinished ones get an interrupted result."""
    # A file that sets its own `jobs` runs separately, so that each limit really holds.
    by_jobs: dict[int, list[Plan]] = {}
    for plan in plans:
        by_jobs.setdefault(plan.settings.jobs, []).append(plan)
    schedules = [_Schedule(group, jobs, on_result, narrator) for jobs, group in by_jobs.items()]
    try:
        for schedule in schedules:
            await schedule.run()
    finally:
        for schedule in schedules:
            await schedule.stop()


def _save_recording(recording: ScenarioRecording, result: ScenarioResult) -> None:
    result.target = result.target or recording.recorded_name
    try:
        kept = recording.save()
    except OSError as error:
        result.outcome = worst([result.outcome, Outcome.ERROR])
        result.reason = f"the recording could not be written: {error}. Name a folder with room for it."
        return
    if kept:
        runs = "" if result.repeats is None else f" of run {', '.join(map(str, kept))}"
        message = f"the earlier recording{runs} was kept, since the new one has an error. To replace it, delete it."
        # Not under `strict`: it says nothing about the checks.
        add_warnings(result, [Problem(result.file, result.line, message)], strict=False)


@dataclass(slots=True, eq=False)
class _Progress:
    plan: Plan
    started: int = 0
    runs: list[RunResult] = field(default_factory=list)
    counts: Counter[Outcome] | None = None
    """With `stop_early`, the outcomes of `runs`."""
    decided: bool = False

    @property
    def open(self) -> int:
        return self.started - len(self.runs)

    @property
    def unstarted(self) -> int:
        return 0 if self.decided else self.plan.settings.runs - self.started

    @property
    def may_start(self) -> bool:
        # A run that is merely queueing could not be saved by `stop_early` any more.
        return self.unstarted > 0 and not (self.plan.settings.stop_early and self.open >= self.plan.settings.jobs)


class _Schedule:
    def __init__(self, plans: Sequence[Plan], jobs: int, on_result: OnResult, narrator: Narrator | None) -> None:
        self._waiting = deque(plans)
        self._begun: list[_Progress] = []
        self._startable: deque[_Progress] = deque()
        """Of those begun, at least all that have runs left to start."""
        self._unstarted = sum(plan.settings.runs for plan in plans)
        self._jobs = jobs
        self._has_around = any(plan.settings.around is not None for plan in plans)
        self._slots = shared_slots.get() or asyncio.Semaphore(jobs)
        self._tasks: dict[asyncio.Task[RunResult], _Progress] = {}
        self._done: asyncio.Queue[asyncio.Task[RunResult]] = asyncio.Queue()
        self._stopping = False
        self._on_result = on_result
        self._narrator = narrator
        self._live_narrator = narrator if jobs == 1 or self._unstarted == 1 else None

    async def run(self) -> None:
        self._start_runs()
        while self._tasks:
            self._take(await self._done.get())
            self._start_runs()

    def _has_room(self) -> bool:
        # What `around` sets up, such as a database, is bounded like the calls.
        if self._jobs == 1 or self._has_around:
            return len(self._tasks) < self._jobs
        # More runs than slots are open, so that a run being checked leaves no slot idle. The last ones all start
        # together: otherwise a few long conversations would finish alone, with most slots empty.
        window = 2 * self._jobs
        return len(self._tasks) < window or self._unstarted <= window

    def _start_runs(self) -> None:
        while self._has_room() and (progress := self._next()) is not None:
            progress.started += 1
            self._unstarted -= 1
            task = asyncio.create_task(self._play(progress.plan, progress.started))
            self._tasks[task] = progress
            task.add_done_callback(self._done.put_nowait)

    def _next(self) -> _Progress | None:
        while self._startable and not self._startable[0].unstarted:
            self._startable.popleft()
        if progress := next((each for each in self._startable if each.may_start), None):
            return progress
        if not self._waiting:
            return None
        self._begun.append(progress := _Progress(self._waiting.popleft()))
        self._startable.append(progress)
        if self._live_narrator:
            plan, name = progress.plan, progress.plan.scenario.name
            self._live_narrator.scenario_started(title_of(name, plan.target_name) if plan.settings.matrix else name)
        return progress

    async def _play(self, plan: Plan, number: int) -> RunResult:
        current_plan.set(plan)
        # An agent that itself runs scenarios would wait for the slot that it holds.
        shared_slots.set(None)
        call_limits.set(CallLimits(self._slots, plan.settings.timeout, plan.settings.retries))
        try:
            return await run_once(plan, number, self._live_narrator)
        except asyncio.CancelledError:
            if self._stopping:
                raise
            # Such as by a timer of a call that was abandoned. It must not end the other runs.
            reason = "the run was cancelled by the code under test. Do not cancel the task that calls it."
            return RunResult(number=number, outcome=Outcome.ERROR, reason=reason, turns=[])

    def _take(self, task: "asyncio.Task[RunResult]") -> None:
        progress = self._tasks.pop(task)
        progress.runs.append(task.result())
        if progress.plan.settings.stop_early:
            progress.counts = (progress.counts or Counter()) + Counter([progress.runs[-1].outcome])
            if is_decided(progress.counts, progress.plan.settings):
                self._unstarted -= progress.unstarted
                progress.decided = True
        if progress.open or progress.unstarted:
            return
        self._begun.remove(progress)
        result = conclude(progress.plan, progress.runs)
        if progress.plan.recording:
            _save_recording(progress.plan.recording, result)
        if result.reason or result.warnings:
            result = redacted(result)
        self._on_result(progress.plan, result)
        if self._live_narrator:
            self._live_narrator.scenario_ended(result)
        elif self._narrator:
            narrate(result, self._narrator, with_target=bool(progress.plan.settings.matrix))

    async def stop(self) -> None:
        """Keep what has finished, and give up the rest."""
        self._stopping = True
        for task in [task for task in self._tasks if task.done() and not task.cancelled() and not task.exception()]:
            self._take(task)
        for task in self._tasks:
            task.cancel()
        for progress in (*self._begun, *map(_Progress, self._waiting)):
            result = conclude(progress.plan, progress.runs)
            if progress.plan.recording:
                # The new runs go beside the earlier ones, since those that were to replace the rest never finished.
                with suppress(OSError):
                    progress.plan.recording.save(is_whole=False)
            if result.outcome is Outcome.ERROR:
                result.interrupted, result.reason = True, "interrupted before it finished"
            self._on_result(progress.plan, result)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=SECONDS_TO_TEAR_DOWN if self._has_around else _SECONDS_TO_UNWIND)
