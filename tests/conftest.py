import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def corpus():
    """Other people's scenario files, which are not part of this project."""
    if "CUELINE_CORPUS" not in os.environ:
        pytest.skip("CUELINE_CORPUS is not set")
    return Path(os.environ["CUELINE_CORPUS"]).resolve()
