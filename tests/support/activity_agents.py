"""Agents on the real Microsoft 365 Agents SDK, served on loopback."""

import asyncio
import threading
from contextlib import asynccontextmanager, contextmanager

from aiohttp import web
from microsoft_agents.activity import Activity, load_configuration_from_env
from microsoft_agents.authentication.msal import MsalConnectionManager
from microsoft_agents.hosting.aiohttp import CloudAdapter, jwt_authorization_middleware
from microsoft_agents.hosting.core import AgentApplication, MemoryStorage, TurnState

ANONYMOUS = {"CONNECTIONS__SERVICE_CONNECTION__SETTINGS__ANONYMOUS_ALLOWED": "true"}


def sdk_app(configure, *, anonymous=True):
    """A web application for an agent whose handlers `configure(agent)` adds."""
    variables = dict.fromkeys(ANONYMOUS, str(anonymous).lower())
    connections = MsalConnectionManager(**load_configuration_from_env(variables))
    adapter = CloudAdapter(connection_manager=connections)
    # Automatic typing depends on the machine's load.
    agent = AgentApplication[TurnState](
        storage=MemoryStorage(), adapter=adapter, connection_manager=connections, start_typing_timer=False
    )
    configure(agent)

    async def messages(request):
        return await adapter.process(request, agent)

    app = plain_app(messages, middlewares=[jwt_authorization_middleware])
    app["agent_configuration"] = connections.get_default_connection_configuration()
    return app


def plain_app(handler, **options):
    app = web.Application(**options)
    app.router.add_post("/api/messages", handler)
    return app


def quickstart(agent):
    """The handlers of Microsoft's quickstart sample, which also shows that it is typing."""

    @agent.conversation_update("membersAdded")
    async def welcome(context, state):
        await context.send_activity("Welcome to the empty agent! It repeats what you say.")

    @agent.message("hello")
    async def hello(context, state):
        await context.send_activity("Hello!")

    @agent.activity("message")
    async def echo(context, state):
        await context.send_activity(Activity(type="typing"))
        await context.send_activity(f"you said: {context.activity.text}")


def quickstart_app():
    return sdk_app(quickstart)


def silent_app():
    """Accepts everything and never replies."""

    async def accept(request):
        return web.Response(status=202)

    return plain_app(accept)


@asynccontextmanager
async def serving(app):
    """Serves on the running loop, and gives the URL of /api/messages."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        yield f"http://127.0.0.1:{runner.addresses[0][1]}/api/messages"
    finally:
        await runner.cleanup()


@contextmanager
def serving_in_thread(app):
    """The same for a test that blocks."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    server = serving(app)
    try:
        yield asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
    finally:
        asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
