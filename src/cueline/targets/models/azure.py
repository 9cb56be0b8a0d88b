"""A deployment on Azure OpenAI."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from cueline.support.errors import UsageError
from cueline.targets.http.addressing import require, setting, web_address
from cueline.targets.http.service import BearerTokens
from cueline.targets.models.openai_compatible import OpenAICompatibleTarget, Route, urls_under
from cueline.targets.models.openai_exchange import Api
from cueline.targets.python.importing import import_object

_API_VERSION = "2024-10-21"
_DEPLOYMENT_VARIABLES = (
    "AZURE_OPENAI_DEPLOYMENT",
    "AZURE_OPENAI_CHAT_DEPLOYMENT_NAME",
    "AZURE_OPENAI_DEPLOYMENT_NAME",
    "AzureOpenAI__ChatDeploymentName",
)


class AzureTarget(OpenAICompatibleTarget):
    """A deployment. What is not given comes from the `AZURE_OPENAI_*` variables, or else the `AzureOpenAI__*` ones.

    `token_provider` is a function that gives an Entra token, or the spec of one, which is imported from `cwd`.
    """

    def __init__(
        self,
        deployment: str | None = None,
        *,
        endpoint: str | None = None,
        api_key: str | None = None,
        token: str | None = None,
        token_provider: Any = None,
        cwd: Path | None = None,
        api_version: str | None = None,
        api: Api | None = None,
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
        stream: bool = False,
        requests_per_minute: float | None = None,
    ) -> None:
        super().__init__(api, options, headers, stream, requests_per_minute)
        self.deployment = deployment
        self._resource_url = endpoint
        self._api_key = api_key
        self._token = token
        self._token_provider = (
            import_object(token_provider, cwd or Path.cwd()) if isinstance(token_provider, str) else token_provider
        )
        if token_provider is not None and not callable(self._token_provider):
            raise UsageError("'token_provider' must be a function that returns a token. For a fixed one, use 'token'.")
        if sum(map(bool, (api_key, token, token_provider))) > 1:
            raise UsageError("give only one of 'api_key', 'token' and 'token_provider'.")
        self._api_version = api_version

    def _route(self) -> Route:
        deployment = setting(self.deployment, *_DEPLOYMENT_VARIABLES)
        endpoint = setting(self._resource_url, "AZURE_OPENAI_ENDPOINT", "AzureOpenAI__Endpoint")
        key = setting(self._api_key, "AZURE_OPENAI_API_KEY", "AzureOpenAI__ApiKey")
        token = "" if self._api_key else setting(self._token, "AZURE_OPENAI_AD_TOKEN")
        needed = {
            "an endpoint (set AZURE_OPENAI_ENDPOINT or AzureOpenAI__Endpoint)": endpoint,
            "a key (set AZURE_OPENAI_API_KEY or AzureOpenAI__ApiKey) "
            "or an Entra token (set AZURE_OPENAI_AD_TOKEN or 'token_provider')": key or token or self._token_provider,
            "a deployment (write azure:DEPLOYMENT, or set AZURE_OPENAI_DEPLOYMENT "
            "or AzureOpenAI__ChatDeploymentName)": deployment,
        }
        require(f"azure:{deployment}", needed)
        urls = self._urls(endpoint, deployment)
        if self._token_provider:
            return Route(urls, deployment, {}, BearerTokens(self._token_provider).headers)
        return Route(urls, deployment, {"Authorization": f"Bearer {token}"} if token else {"api-key": key})

    def _urls(self, endpoint: str, deployment: str) -> dict[Api, str]:
        base = web_address(endpoint, "'endpoint' or AZURE_OPENAI_ENDPOINT")
        if base.path.endswith("/openai/v1"):  # This API has no dated versions, and reads the deployment from `model`.
            return urls_under(base)
        version = setting(self._api_version, "AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION") or _API_VERSION
        path = f"{base.path}/openai/deployments/{quote(deployment, safe='')}/chat/completions"
        dated = base._replace(path=path, query=urlencode({"api-version": version})).geturl()
        return urls_under(base._replace(path=f"{base.path}/openai/v1")) | {"chat": dated}
