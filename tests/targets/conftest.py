import os

import pytest

from cueline.support import secrets
from tests.support.chat_server import ChatServer


@pytest.fixture(autouse=True)
def no_real_account(monkeypatch):
    for name in list(os.environ):
        if name.upper().startswith(("OPENAI_", "AZURE_OPENAI_", "AZUREOPENAI__")):
            monkeypatch.delenv(name)
    monkeypatch.setattr(secrets, "_secrets", {})


@pytest.fixture
def loopback():
    with ChatServer() as server:
        yield server
