import pytest


@pytest.fixture
def project(pytester):
    """A project whose agent says "ok". Runs are in a process of their own, as users' are."""
    pytester.makeini("[pytest]\nasyncio_default_fixture_loop_scope = function")
    pytester.makepyfile(bot="def agent(messages):\n    return 'ok'\ndef wrong(messages):\n    return 'no'")
    return pytester
