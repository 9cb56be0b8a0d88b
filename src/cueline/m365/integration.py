"""The base class whose fixtures start and stop an agent for each test."""

import os
from collections.abc import AsyncIterator, Mapping
from types import MappingProxyType
from typing import Any

from aiohttp import web

from cueline.m365.clients import AgentClient, ResponseClient
from cueline.m365.config import sdk_variables
from cueline.m365.environments import AiohttpEnvironment, Environment, Sample
from cueline.m365.serving import LOOPBACK, ApplicationRunner, free_port, get_host_and_port, until_listening
from cueline.model.settings import Settings
from cueline.project.config import project_for_python
from cueline.support.errors import UsageError
from cueline.targets.activity.credentials import PREFIX

try:
    import pytest_asyncio
except ModuleNotFoundError as error:
    raise UsageError("Integration needs pytest-asyncio. Install it with: pip install pytest-asyncio") from error

_USUAL_AGENT_URL = "http://localhost:3978"


class Integration:
    """With `_sample_cls`, each test gets a new agent. Without it, tests use the one that runs at `_agent_url`."""

    _sample_cls: type[Sample] | None = None
    _environment_cls: type[Environment] | None = None
    _agent_url: str | None = None
    _service_url: str | None = None
    _config: Mapping[str, Any] = MappingProxyType({})
    """Stands in for attributes that are not set: `agent_url`, `service_url`, `cid`, `client_id` and so on."""
    _config_path: str | os.PathLike[str] | None = None
    """A .env file with the agent's credentials."""
    _cid: str | None = None
    _client_id: str | None = None
    _tenant_id: str | None = None
    _client_secret: str | None = None

    _sample_variables: Mapping[str, Any] = MappingProxyType({})
    _agent_reads_environment = True

    @property
    def agent_url(self) -> str:
        """The URL of the agent under test."""
        return self._named("agent_url") or _USUAL_AGENT_URL

    @property
    def service_url(self) -> str | None:
        """The URL to which the agent sends its replies, if the class sets one."""
        return self._named("service_url")

    def _named(self, setting: str) -> str | None:
        return getattr(self, f"_{setting}") or self._config.get(setting) or None

    @pytest_asyncio.fixture
    async def environment(self) -> Environment | None:
        """A fixture: the environment that hosts the sample, or `None` without `_sample_cls`."""
        if self._sample_cls is None:
            if self._environment_cls is not None:
                raise UsageError(f"{type(self).__name__} has an _environment_cls but no agent. Set _sample_cls.")
            return None
        environment = (self._environment_cls or AiohttpEnvironment)()
        self._sample_variables = await self._sample_cls.get_config() or {}
        await environment.init_env(self._sample_variables)
        return environment

    @pytest_asyncio.fixture
    async def sample(self, environment: Environment | None) -> AsyncIterator[Sample | None]:
        """A fixture: the sample, whose agent is served during the test, or `None` without `_sample_cls`."""
        if environment is None or self._sample_cls is None:
            yield None
            return
        sample = self._sample_cls(environment)
        await sample.init_app()
        self._agent_url = self._named("agent_url") or f"http://{LOOPBACK}:{free_port()}"
        host, port = get_host_and_port(self._agent_url)
        if isinstance(sample.app, web.Application):
            runner = ApplicationRunner(sample.app, host, port)
        else:
            if sample.app is not None:
                environment.agent_application = sample.app
            self._agent_reads_environment = not isinstance(environment, AiohttpEnvironment)
            runner = environment.create_runner(host, port)
        async with runner:
            await until_listening(runner, host, port)
            yield sample

    def create_agent_client(self) -> AgentClient:
        """Makes the client for the `agent_client` fixture. Override it to change that client."""
        # An agent that was built from the sample's settings alone would refuse a token for any other app.
        variables = sdk_variables(self._config_path) if self._agent_reads_environment else {}
        variables |= {name: value for name, value in self._sample_variables.items() if value is not None}
        anonymous = str(variables.get(f"{PREFIX}ANONYMOUS_ALLOWED")).lower() in ("true", "1")
        return AgentClient(
            self.agent_url,
            self._named("cid"),
            self._named("client_id") or variables.get(f"{PREFIX}CLIENTID"),
            self._named("tenant_id") or variables.get(f"{PREFIX}TENANTID"),
            self._named("client_secret") or (None if anonymous else variables.get(f"{PREFIX}CLIENTSECRET")),
            self.service_url,
            Settings.from_layers(project_for_python().settings).timeout,
            authority=variables.get(f"{PREFIX}AUTHORITY") or variables.get(f"{PREFIX}AUTHORITYENDPOINT"),
        )

    @pytest_asyncio.fixture
    async def agent_client(self, sample: Sample | None) -> AsyncIterator[AgentClient]:
        """A fixture: a client that sends activities to the agent."""
        client = self.create_agent_client()
        yield client
        await client.close()

    @pytest_asyncio.fixture
    async def response_client(self) -> AsyncIterator[ResponseClient]:
        """A fixture: an open client that receives the agent's replies."""
        host, port = get_host_and_port(self.service_url) if self.service_url else (LOOPBACK, 0)
        async with ResponseClient(host, port) as client:
            yield client
