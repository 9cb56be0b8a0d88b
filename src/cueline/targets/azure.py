"""A deployment on Azure OpenAI."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, urlencode

from cueline.targets.chat_completions import ChatCompletionsTarget, Connection, require, setting, web_address

_API_VERSION = "2024-10-21"
_DEPLOYMENT_VARIABLES = (
    "AZURE_OPENAI_DEPLOYMENT",
    "AZURE_OPENAI_CHAT_DEPLOYMENT_NAME",
    "AZURE_OPENAI_DEPLOYMENT_NAME",
    "AzureOpenAI__ChatDeploymentName",
)


class AzureTarget(ChatCompletionsTarget):
    """A deployment. What is not given comes from the `AZURE_OPENAI_*` variables, or else the `AzureOpenAI__*` ones."""

    def __init__(
        self,
        deployment: str | None = None,
        *,
        endpoint: str | None = None,
        api_key: str | None = None,
        api_version: str | None = None,
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(options, headers)
        self.deployment = deployment
        self._resource_url = endpoint
        self._api_key = api_key
        self._api_version = api_version

    def _connection(self) -> Connection:
        deployment = setting(self.deployment, *_DEPLOYMENT_VARIABLES)
        endpoint = setting(self._resource_url, "AZURE_OPENAI_ENDPOINT", "AzureOpenAI__Endpoint")
        key = setting(self._api_key, "AZURE_OPENAI_API_KEY", "AzureOpenAI__ApiKey")
        require(
            f"azure:{deployment}",
            {
                "an endpoint (set AZURE_OPENAI_ENDPOINT or AzureOpenAI__Endpoint)": endpoint,
                "a key (set AZURE_OPENAI_API_KEY or AzureOpenAI__ApiKey)": key,
                "a deployment (write azure:DEPLOYMENT, or set AZURE_OPENAI_DEPLOYMENT "
                "or AzureOpenAI__ChatDeploymentName)": deployment,
            },
        )
        return Connection(self._url(endpoint, deployment), deployment, {"api-key": key})

    def _url(self, endpoint: str, deployment: str) -> str:
        base = web_address(endpoint, "'endpoint' or AZURE_OPENAI_ENDPOINT")
        if base.path.endswith("/openai/v1"):  # This API has no dated versions, and reads the deployment from `model`.
            return base._replace(path=f"{base.path}/chat/completions").geturl()
        version = setting(self._api_version, "AZURE_OPENAI_API_VERSION", "OPENAI_API_VERSION") or _API_VERSION
        path = f"{base.path}/openai/deployments/{quote(deployment, safe='')}/chat/completions"
        return base._replace(path=path, query=urlencode({"api-version": version})).geturl()
