import pytest


@pytest.fixture
def project(pytester, monkeypatch):
    """A project whose agent says "ok". Runs are in a process of their own, as users' are.

    Other installed plugins are slow to load, so a test names those that it needs with `-p`.
    """
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTEST_PLUGINS", "cueline.pytest_plugin")
    pytester.makeini("[pytest]")
    pytester.makepyfile(bot="def agent(messages):\n    return 'ok'\ndef wrong(messages):\n    return 'no'")
    return pytester
