"""Runs YAML and JSON scenarios as methods of a test class."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

import pytest

from cueline.api.functions import require_pass, run_async
from cueline.api.loading import load, parse
from cueline.api.unchecked import must_be_awaited
from cueline.formats.source import file_text
from cueline.formats.steps.json_data import read_json
from cueline.formats.yaml_data import YamlError, read_yaml
from cueline.m365.clients import AgentClient, ResponseClient
from cueline.model.scenario import Scenario
from cueline.project.discovery import discover
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.plain import json_text, plain
from cueline.support.secrets import redact

C = TypeVar("C", bound=type)

_SUFFIXES = (".yaml", ".yml", ".json")


class DataDrivenTest:
    """A scenario, or one for each row of its examples, from the mapping that its file would hold."""

    def __init__(self, test_flow: Mapping[str, Any]) -> None:
        if not isinstance(test_flow, Mapping) or "test" not in test_flow:
            raise UsageError("a test flow is a mapping with 'test', a list of steps. To read files, use load_ddts.")
        scenarios = parse(json_text(plain(test_flow)), "json")
        self._read: list[Scenario] | ScenarioError = scenarios
        self.name = scenarios[0].name if len(scenarios) == 1 else str(test_flow.get("name") or "scenario")

    @classmethod
    def _of(cls, read: list[Scenario] | ScenarioError, name: str) -> "DataDrivenTest":
        test = cls.__new__(cls)
        test._read, test.name = read, name
        return test

    @must_be_awaited
    async def run(self, agent_client: AgentClient, response_client: ResponseClient | None = None) -> None:
        """Raises unless the scenario passes. Its replies are its own, so `response_client` gets none of them."""
        __tracebackhide__ = True
        if isinstance(scenarios := self._read, ScenarioError):
            raise scenarios
        async with agent_client._as_target() as target:
            report = await run_async(scenarios, target)
        if report.summary.skipped == len(scenarios):
            (pytest.skip if scenarios[0].xfail is None else pytest.xfail)(redact(report.scenarios[0].reason))
        require_pass(report)


def load_ddts(path: str | os.PathLike[str] | None = None, recursive: bool = False) -> list[DataDrivenTest]:
    """The tests of a file or a folder. An unreadable file gives a test that fails."""
    tests = []
    for file in _test_files(Path(path or "."), recursive):
        try:
            tests += [DataDrivenTest._of([scenario], scenario.name) for scenario in load(file)]
        except ScenarioError as error:
            tests.append(DataDrivenTest._of(error, file.stem.removesuffix(".cue")))
    return tests


def _test_files(top: Path, recursive: bool) -> Iterator[Path]:
    scenarios = set(discover([top]).files)
    if not top.is_dir():
        yield top
        return
    for file in sorted(top.glob("**/*" if recursive else "*")):
        foreign = any(part.startswith(".") or part == "node_modules" for part in file.relative_to(top).parts)
        if file.suffix.lower() not in _SUFFIXES or foreign or file.is_dir():
            continue
        if file in scenarios or not _is_other_data(file):
            yield file


def _is_other_data(file: Path) -> bool:
    """Such as a card beside the tests. A file that cannot be parsed may have been a test."""
    try:
        data = (read_json if file.suffix.lower() == ".json" else read_yaml)(file_text(file, file.name))
    except (ScenarioError, YamlError):
        return False
    return data is not None and not (isinstance(data, Mapping) and {"test", "tests"} & data.keys())


def ddt(test_path: str | os.PathLike[str], recursive: bool = True, prefix: str = "") -> Callable[[C], C]:
    """Gives an `Integration` class one method, `test_data_driven__NAME`, for each test file."""
    tests = load_ddts(test_path, recursive)
    if not tests:
        raise UsageError(f"there is no test in {Path(test_path).absolute()}. Add a YAML or JSON file with 'test'.")

    def decorate(test_class: C) -> C:
        for test in tests:
            wanted = "test_data_driven__" + re.sub(r"\W", "_", "_".join(filter(None, (prefix, test.name))))
            names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
            setattr(test_class, next(name for name in names if not hasattr(test_class, name)), _method(test))
        return test_class

    return decorate


def _method(test: DataDrivenTest) -> Callable[..., Any]:
    @pytest.mark.asyncio
    async def data_driven(self: object, agent_client: AgentClient) -> None:
        __tracebackhide__ = True
        await test.run(agent_client)

    return data_driven
