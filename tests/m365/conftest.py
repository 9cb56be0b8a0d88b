import os

import pytest


@pytest.fixture(autouse=True)
def no_ambient_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CONNECTIONS__")]:
        monkeypatch.delenv(name)
