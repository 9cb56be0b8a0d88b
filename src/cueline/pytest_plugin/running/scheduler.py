"""Runs items on one event loop. The loop runs only while pytest waits for an item, and then all items advance."""

import asyncio
from collections.abc import Callable, Coroutine, Mapping, Sequence
from contextvars import copy_context
from typing import Any, cast

import pytest

from cueline.api.loop import block_on
from cueline.api.runner import Runner
from cueline.engine.plan import Plan, result_of
from cueline.engine.schedule import play_all, shared_slots
from cueline.model.results import ScenarioResult
from cueline.model.scenario import Scenario
from cueline.model.verdict import Outcome
from cueline.pytest_plugin.internals import variant_of
from cueline.pytest_plugin.output import HeldOutput
from cueline.pytest_plugin.results import MATRIX_TARGET, SCENARIO, target_name_of
from cueline.pytest_plugin.running.assumed_calls import keep_pending
from cueline.support.errors import CuelineError
from cueline.support.secrets import redact


class Scheduler:
    """Runs items on one event loop: cueline's own, or that of the user's async fixtures."""

    def __init__(self, runner: Runner, loop: asyncio.Runner | None = None) -> None:
        self.runner = runner
        self._loop = loop
        self._batches: set[asyncio.Task[None]] = set()
        self._waiters: set[asyncio.Task[Any]] = set()
        self._slots: asyncio.Semaphore | None = None
        self._plans: dict[pytest.Item, Plan] = {}
        self._results: dict[pytest.Item, ScenarioResult] = {}
        self._changed = asyncio.Event()
        self._output: HeldOutput | None = None

    def has_started(self, item: pytest.Item) -> bool:
        return item in self._plans or item in self._results

    def start(self, items: Sequence[pytest.Item], defaults: Mapping[str, Any]) -> None:
        """Starts the items. They must have the same `jobs` as each other and as those that are running."""
        if len(items) > 1 and self._output is None:
            self._output = HeldOutput(items[0].config)
        self._run(self._start(items, defaults))

    def result_of(self, item: pytest.Item) -> ScenarioResult:
        """Waits for an item's result, and then forgets it, so that a rerun really runs."""
        try:
            self._run(self._until(lambda: item in self._results))
            return self._results[item]
        finally:
            self._results.pop(item, None)
            if (plan := self._plans.pop(item, None)) and self._output:
                self._output.release(plan)

    def finished(self) -> dict[pytest.Item, ScenarioResult]:
        """The results of the items that were started early, and that pytest has not reached yet."""
        return dict(self._results)

    def cancel(self) -> list[pytest.Item]:
        """Cancels the unfinished items and returns them. Finished results are kept."""
        if self._batches or self._waiters:
            self._run(self._cancel())
        unfinished = [item for item in self._plans if item not in self._results]
        for item in unfinished:
            del self._plans[item]
        return unfinished

    def clear(self) -> None:
        """Cancels the unfinished items, and drops all results."""
        try:
            self.cancel()
        finally:
            self._plans.clear()
            self._results.clear()
            self._slots = None
            if self._output:
                self._output.close()
                self._output = None

    def release(self, value: object) -> None:
        """Closes the target or judge that was made from a fixture's value."""
        self.clear()
        self._run(self.runner.release(value))

    def close(self) -> None:
        """Cancels everything, and closes all targets and judges."""
        self.clear()
        self._run(self.runner.close())

    def _run(self, coroutine: Coroutine[Any, Any, None]) -> None:
        with self.runner.project.active():
            if self._loop:
                self._loop.run(coroutine, context=copy_context())
            else:
                block_on(coroutine)

    async def _start(self, items: Sequence[pytest.Item], defaults: Mapping[str, Any]) -> None:
        plans = {}
        for item in items:
            try:
                planned = self.runner.plan(
                    item.stash[SCENARIO], defaults, variant_of(item), item.stash.get(MATRIX_TARGET, None)
                )
            except CuelineError as error:
                planned = _error(item.stash[SCENARIO], target_name_of(item, defaults.get("target")), error)
            if isinstance(planned, Plan):
                plans[item] = planned
            else:
                self._results[item] = planned
        if not plans:
            return
        settings = next(iter(plans.values())).settings
        if settings.around is not None:
            # Each batch limits its own open `around` contexts, so two batches at once would exceed `jobs`.
            await self._until(lambda: not self._batches)
        self._slots = self._slots or asyncio.Semaphore(settings.jobs)
        self._plans |= plans
        if self._output:
            for plan in plans.values():
                self._output.hold(plan)
        self._batches.add(batch := asyncio.create_task(self._play(plans)))
        batch.add_done_callback(lambda _: self._changed.set())

    async def _play(self, plans: dict[pytest.Item, Plan]) -> None:
        items = {plan: item for item, plan in plans.items()}

        def keep(plan: Plan, result: ScenarioResult) -> None:
            if not result.interrupted:
                keep_pending(items[plan], plan, result)
                self._results[items[plan]] = result
                self._changed.set()

        opened = await self._open(list(plans.values()), keep)
        shared_slots.set(self._slots)
        await play_all(opened, keep)

    async def _open(self, plans: list[Plan], keep: Callable[[Plan, ScenarioResult], None]) -> list[Plan]:
        try:
            await self.runner.open(plans)
        except CuelineError as error:
            if len(plans) > 1:
                # One file's broken target or judge must not fail the others.
                return [each for plan in plans for each in await self._open([plan], keep)]
            keep(plans[0], _error(plans[0].scenario, plans[0].target_name, error))
            return []
        return plans

    async def _until(self, holds: Callable[[], bool]) -> None:
        while True:
            for batch in [batch for batch in self._batches if batch.done()]:
                self._batches.remove(batch)
                batch.result()
            if holds():
                return
            if not self._batches:
                raise RuntimeError("the scenario was interrupted before it finished")
            self._changed.clear()
            # A timeout plugin's signal breaks out of the loop and leaves this task behind, for `cancel` to end.
            self._waiters.add(waiter := cast("asyncio.Task[Any]", asyncio.current_task()))
            try:
                await self._changed.wait()
            finally:
                self._waiters.remove(waiter)

    async def _cancel(self) -> None:
        tasks, self._batches = self._batches | self._waiters, set()
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        # A call that ignores its cancellation never gives its slot back.
        self._slots = None


def _error(scenario: Scenario, target_name: str, error: CuelineError) -> ScenarioResult:
    return result_of(scenario, target_name, Outcome.ERROR, redact(str(error)))
