"""Collects each scenario as an ordinary test function, so that marks and fixtures work, and selects a shard."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

from cueline.model.scenario import Scenario
from cueline.project.matrix import MatrixTarget
from cueline.project.shards import take_shard
from cueline.project.suite import load_in, unreadable
from cueline.pytest_plugin.flags import SHARD
from cueline.pytest_plugin.internals import VirtualModule, overrides_target, parse_id_anew, variant_of
from cueline.pytest_plugin.results import MATRIX_TARGET, SCENARIO
from cueline.pytest_plugin.running.item_runner import RESULT, item_runner_of
from cueline.support.errors import ScenarioError, UsageError

# As marks, these would change how the item runs: a tag "xfail" must not excuse a failure.
_ACTIVE_MARKS = {"skip", "skipif", "xfail", "parametrize", "usefixtures", "filterwarnings"}
_ACTIVE_MARKS |= {"asyncio", "anyio", "timeout", "flaky"}


class ScenarioFile(VirtualModule):
    """A scenario file, as a module with one test function for each scenario."""

    def collect(self) -> Iterator[pytest.Item]:
        try:
            scenarios = load_in(self.path, item_runner_of(self.config).runner.project)
        except ScenarioError as error:
            self.stash[RESULT] = unreadable(error)
            raise self.CollectError(str(error)) from None
        except UsageError as error:
            raise self.CollectError(str(error)) from None
        for scenario in scenarios:
            name = scenario.id.removeprefix(f"{scenario.source.file}::").replace("::", ":")
            items = self._items(scenario, name)
            targets = self._matrix(scenario, items[0]) if items else []
            for target in targets:
                for item in self._items(scenario, f"{name}[{target.name.replace('::', ':')}]"):
                    item.stash[MATRIX_TARGET] = target
                    yield item
            if not targets:
                yield from items

    def _items(self, scenario: Scenario, name: str) -> list[pytest.Item]:
        """One item, or one for each parameter of the fixtures."""
        # pytest puts the name into an environment variable, which under `LC_ALL=C` may hold only ASCII.
        name = name.encode(encoding := sys.getfilesystemencoding(), "backslashreplace").decode(encoding)
        function = self._function(scenario)
        setattr(self.obj, name, function)
        items = list(self.ihook.pytest_pycollect_makeitem(collector=self, name=name, obj=function))
        for item in items:
            parse_id_anew(item)
            item.stash[SCENARIO] = scenario
            item.location = (item.nodeid.partition("::")[0], scenario.source.line - 1, item.name)
        return items

    def _matrix(self, scenario: Scenario, item: pytest.Item) -> list[MatrixTarget]:
        runner = item_runner_of(self.config).runner
        # The user's fixture replaces the config's matrix, as it does the config's target. It has no value yet.
        defaults = {"target": "cueline_target"} if runner.has_matrix and overrides_target(item) else None
        try:
            return runner.matrix_for(scenario, defaults)
        except UsageError as error:
            raise self.CollectError(str(error)) from None

    def _function(self, scenario: Scenario) -> Callable[..., None]:
        def play(request: pytest.FixtureRequest, cueline_target: Any, cueline_judge: Any) -> None:
            __tracebackhide__ = True
            item_runner_of(request.config).play(request, cueline_target, cueline_judge)

        marks = [pytest.mark.cueline, *map(self._mark, scenario.tags)]
        if scenario.skip is not None:
            marks.append(pytest.mark.skip(reason=scenario.skip))
        vars(play).update(__test__=True, pytestmark=[each.mark for each in marks])
        return play

    def _mark(self, tag: str) -> pytest.MarkDecorator:
        name = re.sub(r"[^\w.-]", "_", tag)
        if name in _ACTIVE_MARKS or name.startswith("_"):
            name = f"tag_{name}"
        if (line := f"{name}: a tag of cueline scenarios") not in self.config.getini("markers"):
            self.config.addinivalue_line("markers", line)
        return getattr(pytest.mark, name)  # type: ignore[no-any-return]


class Sharder:
    """Keeps one shard of the selected items. Ordinary tests are split too, so that a CI matrix runs each once."""

    def __init__(self, written: str) -> None:
        self._written = written
        try:
            take_shard([], [], written)
        except UsageError as error:
            raise pytest.UsageError(f"--cueline-shard: {error}") from None

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, config: pytest.Config, items: list[pytest.Item]) -> None:
        ids = [item.stash[SCENARIO].id + variant_of(item) if SCENARIO in item.stash else item.nodeid for item in items]
        # The targets of a matrix stay together, as they do for the command.
        groups: dict[object, tuple[str, list[pytest.Item]]] = {}
        for id, item in zip(ids, items, strict=True):
            groups.setdefault(id if MATRIX_TARGET in item.stash else item, (id, []))[1].append(item)
        taken, config.stash[SHARD] = take_shard(list(groups.values()), [id for id, _ in groups.values()], self._written)
        own = [item for _, group in taken for item in group]
        kept = set(own)
        config.hook.pytest_deselected(items=[item for item in items if item not in kept])
        items[:] = own
