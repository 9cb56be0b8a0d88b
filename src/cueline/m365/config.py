"""The SDK's settings, and tokens made from them."""

import os
from copy import deepcopy
from pathlib import Path
from typing import Any

from cueline.api.loop import block_on
from cueline.m365.models import require
from cueline.support.disk import exists
from cueline.support.errors import UsageError, suggestion
from cueline.support.secrets import protect_environment
from cueline.targets.activity.credentials import Credentials, Tokens, find_credentials, read_env_file

_SECTIONS = ("CONNECTIONS__", "CONNECTIONSMAP__", "AGENTAPPLICATION__", "LOGGING__")


def sdk_variables(env_path: str | os.PathLike[str] | None) -> dict[str, str]:
    """Reads the .env file, if it exists. As with `load_dotenv`, the environment overrides it."""
    protect_environment()
    written = read_env_file(Path(env_path)) if env_path and exists(env_path) else {}
    return written | dict(os.environ)


class SDKConfig:
    """The SDK's settings, from the environment and a .env file: by default the nearest, from the working folder up."""

    def __init__(self, env_path: str | os.PathLike[str] | None = None, load_into_environment: bool = False) -> None:
        self._path = env_path or require("dotenv", "SDKConfig").find_dotenv(usecwd=True) or ".env"
        variables = sdk_variables(self._path)
        if load_into_environment:
            os.environ.update(variables)
        load = require("microsoft_agents.activity", "SDKConfig").load_configuration_from_env
        self._config: dict[str, Any] = load({key: text for key, text in variables.items() if key.startswith(_SECTIONS)})

    @property
    def config(self) -> dict[str, Any]:
        """A copy of all the settings, as nested dicts."""
        return deepcopy(self._config)

    def get_connection(self, connection_name: str = "SERVICE_CONNECTION") -> Any:
        """Gives the SDK's `AgentAuthConfiguration`."""
        connections = self.config["CONNECTIONS"]
        if "SETTINGS" not in connections.get(connection_name, {}):
            absent = "" if exists(self._path) else ", which does not exist"
            raise UsageError(
                f"there is no connection '{connection_name}'. {suggestion(connection_name, connections)} Set "
                f"CONNECTIONS__{connection_name}__SETTINGS__CLIENTID in the environment or in {self._path}{absent}."
            )
        core = require("microsoft_agents.hosting.core", "SDKConfig")
        return core.AgentAuthConfiguration(**connections[connection_name]["SETTINGS"])


def credentials_of(client_id: str, client_secret: str, tenant_id: str, authority: str | None = None) -> Credentials:
    """Makes credentials for the named app. Only the authority may come from the environment."""
    given = {"client id": client_id, "client secret": client_secret, "tenant id": tenant_id}
    if missing := [name for name, value in given.items() if not value]:
        raise UsageError(f"there is no {' and no '.join(missing)} to sign in with. Give all of: {', '.join(given)}.")
    found = find_credentials(client_id=client_id, client_secret=client_secret, tenant_id=tenant_id, authority=authority)
    assert found is not None
    return found


def generate_token(app_id: str, app_secret: str, tenant_id: str) -> str:
    """A bearer token for the agent's own app. Raises `CuelineError` if it is refused."""
    return block_on(Tokens(credentials_of(app_id, app_secret, tenant_id)).get())


def generate_token_from_config(sdk_config: SDKConfig) -> str:
    """Returns a bearer token for the app in the config's `SERVICE_CONNECTION`."""
    settings = sdk_config.get_connection()
    credentials = credentials_of(settings.CLIENT_ID, settings.CLIENT_SECRET, settings.TENANT_ID, settings.AUTHORITY)
    return block_on(Tokens(credentials).get())
