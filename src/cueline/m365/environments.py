"""The agent under test, and the parts of the SDK that it is built from."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from aiohttp import web

from cueline.m365.models import require
from cueline.m365.serving import ApplicationRunner
from cueline.targets.activity.credentials import PREFIX


class Environment(ABC):
    """Hosts an agent."""

    agent_application: Any = None
    storage: Any = None
    adapter: Any = None
    connection_manager: Any = None
    authorization: Any = None
    config: Any = None

    @abstractmethod
    async def init_env(self, environ_config: Mapping[str, Any]) -> None:
        """`environ_config` holds the SDK's settings, under the names of their environment variables."""

    @abstractmethod
    def create_runner(self, host: str, port: int) -> ApplicationRunner:
        """Returns a runner that serves the agent at `host` and `port`."""


class AiohttpEnvironment(Environment):
    """Hosts an `AgentApplication` on aiohttp, with state in memory. With no client id, it takes anonymous requests."""

    async def init_env(self, environ_config: Mapping[str, Any] | None = None) -> None:
        """Builds the storage, the adapter and the agent application from the SDK's settings."""
        activity, core, hosting, msal = (
            require(f"microsoft_agents.{module}", "AiohttpEnvironment")
            for module in ("activity", "hosting.core", "hosting.aiohttp", "authentication.msal")
        )
        # Samples pass `os.getenv(...)` for each setting, set or not.
        variables = {name: value for name, value in (environ_config or {}).items() if value is not None}
        if not variables.get(f"{PREFIX}CLIENTID"):
            variables.setdefault(f"{PREFIX}ANONYMOUS_ALLOWED", "true")
        self.config = activity.load_configuration_from_env(variables)
        self.storage = core.MemoryStorage()
        self.connection_manager = msal.MsalConnectionManager(**self.config)
        self.adapter = hosting.CloudAdapter(connection_manager=self.connection_manager)
        self.authorization = core.Authorization(self.storage, self.connection_manager, **self.config)
        with warnings.catch_warnings():
            # Samples may still read `agent_application.adapter`.
            warnings.filterwarnings("ignore", "AgentApplication.adapter is obsolete", DeprecationWarning)
            self.agent_application = core.AgentApplication[core.TurnState](
                storage=self.storage, adapter=self.adapter, authorization=self.authorization, **self.config
            )

    def create_runner(self, host: str, port: int) -> ApplicationRunner:
        """Returns a runner that serves the agent under `/api/messages`."""
        hosting = require("microsoft_agents.hosting.aiohttp", "AiohttpEnvironment")

        async def messages(request: web.Request) -> Any:
            return await hosting.start_agent_process(request, self.agent_application, self.adapter)

        app = web.Application(middlewares=[hosting.jwt_authorization_middleware])
        app.router.add_post("/api/messages", messages)
        with warnings.catch_warnings():
            # The SDK's middleware looks for this very text.
            warnings.simplefilter("ignore", web.NotAppKeyWarning)
            app["agent_configuration"] = self.connection_manager.get_default_connection_configuration()
        return ApplicationRunner(app, host, port)


class Sample(ABC):
    """An agent to test. `init_app` adds handlers to `self.env.agent_application`, or sets `self.app`."""

    app: Any = None
    """An agent to host in place of the environment's, or a whole aiohttp application."""

    def __init__(self, environment: Environment, **kwargs: Any) -> None:
        self.env = environment

    @classmethod
    async def get_config(cls) -> Mapping[str, Any]:
        """Override this to give the SDK's settings, under the names of their environment variables."""
        return {}

    @abstractmethod
    async def init_app(self) -> None:
        """Sets up the agent. It is called before each test."""
