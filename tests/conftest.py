import os
import re
import signal
from pathlib import Path
from tempfile import mkdtemp

import pytest
from hypothesis import settings

from cueline.support.cache import cache_dir

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")

# A suite that is started in the background ignores Ctrl-C, and so would the processes that the tests interrupt.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

# These tests fail scenarios on purpose, which must reach neither a real job's annotations nor its summary.
for name in ("GITHUB_ACTIONS", "GITHUB_STEP_SUMMARY", "GITHUB_WORKSPACE"):
    os.environ.pop(name, None)

_NEEDS_EXTRAS = re.compile(r"^pytestmark = .*\bpytest\.mark\.extras\b", re.MULTILINE)


collect_ignore = ["support/refund.cue.md"]  # Other tests play it, each against its own target.


def pytest_addoption(parser):
    parser.addoption("--without-extras", action="store_true", help="leave out the tests that are marked `extras`")


def pytest_ignore_collect(collection_path, config):
    """Finds the mark in a file's text, since importing the file would fail. A folder has it in its conftest.py."""
    file = collection_path / "conftest.py" if collection_path.is_dir() else collection_path
    if config.getoption("without_extras") and file.suffix == ".py" and file.is_file():
        return True if _NEEDS_EXTRAS.search(file.read_text(encoding="utf-8")) else None
    return None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    for item in items:
        if _starts_processes(item):
            item.add_marker("slow")
    if config.getoption("without_extras"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("extras")])
        items[:] = [item for item in items if not item.get_closest_marker("extras")]


def _starts_processes(item):
    if not isinstance(item, pytest.Function):
        return False
    runs_the_command = item.path.parent.name == "cli" and "project" in item.fixturenames
    return runs_the_command or "pytester" in item.fixturenames or "subprocess" in item.function.__code__.co_names


@pytest.fixture(scope="session")
def corpus():
    """Other people's scenario files, which are not part of this project."""
    if "CUELINE_CORPUS" not in os.environ:
        pytest.skip("CUELINE_CORPUS is not set")
    return Path(os.environ["CUELINE_CORPUS"]).resolve()


@pytest.fixture(scope="session")
def models_folder():
    (folder := cache_dir() / "models").mkdir(parents=True, exist_ok=True)
    return folder


@pytest.fixture(scope="session")
def caches_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(autouse=True)
def own_verdict_cache(models_folder, caches_folder, monkeypatch):
    """No test sees another's verdicts, but all share the downloaded models."""
    # pytest's `mktemp` lists all earlier folders on each call, which is slow with thousands of tests.
    folder = Path(mkdtemp(dir=caches_folder))
    (folder / "models").symlink_to(models_folder, target_is_directory=True)
    monkeypatch.setenv("CUELINE_CACHE_DIR", str(folder))
