"""The plugin for a pytest or pluggy that is too old. Whatever uses cueline fails in one line, and the rest runs.

It uses only what pytest 6.2 and pluggy 0.12 have.
"""

from collections.abc import Generator
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, NoReturn

import pluggy
import pytest

from cueline import running_test

_MESSAGE = (
    f"cueline needs pytest 7.0 and pluggy 1.2 or later, and pytest {pytest.__version__} and pluggy "
    f'{pluggy.__version__} are installed. Upgrade them with: pip install "pytest>=7.0" "pluggy>=1.2"'
)


def pytest_addoption(parser: Any) -> None:
    parser.addini("cueline_files", "names of scenario files", type="args", default=running_test.SCENARIO_FILES)


def pytest_load_initial_conftests(args: list[str]) -> None:
    if any(str(each).startswith("--cueline-") for each in args):
        raise pytest.UsageError(_MESSAGE)


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "cueline: a scenario from a cueline file")


class _UnreadFile(pytest.File):
    """If scenario files were left out, the run would pass without them."""

    def collect(self) -> NoReturn:
        raise self.CollectError(_MESSAGE)


def _collect(name: str, parent: Any, **path: Any) -> pytest.File | None:
    is_scenario = any(fnmatch(name.lower(), each.lower()) for each in parent.config.getini("cueline_files"))
    return _UnreadFile.from_parent(parent, **path) if is_scenario else None


# pytest 7 renamed the parameter, and warns of the old name.
if hasattr(pytest, "StashKey"):

    def pytest_collect_file(file_path: Path, parent: Any) -> pytest.File | None:
        return _collect(file_path.name, parent, path=file_path)
else:

    def pytest_collect_file(path: Any, parent: Any) -> pytest.File | None:  # type: ignore[misc]
        return _collect(path.basename, parent, fspath=path)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call(item: Any) -> Generator[None, Any, None]:
    item.cueline_test = running_test.RunningTest(Path(item.config.rootpath, item.location[0]), item.name)
    outer, running_test.current = running_test.current, item.cueline_test
    yield
    running_test.current = outer


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any) -> Generator[None, Any, None]:
    """Without the plugin, a Python test would pass even if it left its checks unasserted."""
    report = (yield).get_result()
    test = vars(item).pop("cueline_test", None)
    if test and (test.results or test.unasserted or test.unchecked):
        report.outcome, report.longrepr = "failed", _MESSAGE
        vars(report).pop("wasxfail", None)


@pytest.fixture(scope="session")
def cueline_target() -> NoReturn:
    pytest.fail(_MESSAGE, pytrace=False)


@pytest.fixture(scope="session")
def cueline_judge() -> NoReturn:
    pytest.fail(_MESSAGE, pytrace=False)
