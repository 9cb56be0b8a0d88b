from contextlib import AsyncExitStack

import pytest

from cueline.targets import ActivityTarget, Run
from tests.support.activity_agents import serving
from tests.support.authority import authority, no_ambient_credentials

pytestmark = pytest.mark.extras

__all__ = ["authority", "no_ambient_credentials"]


@pytest.fixture
async def stack():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def connect(stack):
    """Serves an application, and gives a session with it."""

    async def connect(app, **settings):
        url = await stack.enter_async_context(serving(app))
        target = await stack.enter_async_context(ActivityTarget(url, **settings))
        return await stack.enter_async_context(target.session(Run()))

    return connect
