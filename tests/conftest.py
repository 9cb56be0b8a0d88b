import os
import signal
from pathlib import Path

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


@pytest.fixture(autouse=True)
def own_verdict_cache(models_folder, tmp_path_factory, monkeypatch):
    """No test sees another's verdicts, but all share the downloaded models."""
    folder = tmp_path_factory.mktemp("cache")
    (folder / "models").symlink_to(models_folder, target_is_directory=True)
    monkeypatch.setenv("CUELINE_CACHE_DIR", str(folder))
