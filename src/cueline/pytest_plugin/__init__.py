"""The pytest plugin's entry. Every pytest run pays for this file, so the rest loads only when it is needed."""

import sys
from collections.abc import Generator
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from cueline.pytest_plugin.flags import REPORT_FLAGS, add_flags, flag

if TYPE_CHECKING:
    from cueline.pytest_plugin.playing import Player

__all__: list[str] = []


def pytest_addoption(parser: pytest.Parser) -> None:
    add_flags(parser)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "cueline: a scenario from a cueline file")
    # Under xdist, only the controller sees every result.
    if any(flag(config, name) for name in REPORT_FLAGS) and not hasattr(config, "workerinput"):
        from cueline.pytest_plugin.reporting import ReportWriter

        config.pluginmanager.register(ReportWriter(config), "cueline-reports")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not any(fnmatch(file_path.name.lower(), each.lower()) for each in parent.config.getini("cueline_files")):
        return None
    from cueline.pytest_plugin.collection import ScenarioFile

    return ScenarioFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call() -> Generator[None, object, object]:
    __tracebackhide__ = True
    _unasserted()
    result = yield
    if reasons := _unasserted():
        pytest.fail("\n".join(reasons), pytrace=False)
    return result


def _unasserted() -> list[str]:
    module = sys.modules.get("cueline.builder.unasserted")
    return module.take() if module else []


def _player(config: pytest.Config) -> "Player":
    from cueline.pytest_plugin.playing import player_of

    return player_of(config)


@pytest.fixture(scope="session")
def cueline_target(pytestconfig: pytest.Config) -> Any:
    """What scenario files are played against. Override it to return your agent, or a spec."""
    return _player(pytestconfig).configured("target")


@pytest.fixture(scope="session")
def cueline_judge(pytestconfig: pytest.Config) -> Any:
    """What decides the semantic checks of scenario files. Override it to return a judge, a model or a spec."""
    return _player(pytestconfig).configured("judge")
