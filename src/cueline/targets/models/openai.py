"""OpenAI, and the servers that speak its APIs."""

from collections.abc import Mapping
from typing import Any

from cueline.targets.http.addressing import require, setting, web_address
from cueline.targets.models.openai_compatible import OpenAICompatibleTarget, Route, urls_under
from cueline.targets.models.openai_exchange import Api

_OPENAI = "https://api.openai.com/v1"


class OpenAITarget(OpenAICompatibleTarget):
    """A model at `base_url`. What is not given comes from `OPENAI_BASE_URL` and `OPENAI_API_KEY`."""

    def __init__(
        self,
        model: str,
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        api: Api | None = None,
        headers: Mapping[str, str] | None = None,
        options: Mapping[str, Any] | None = None,
        stream: bool = False,
        requests_per_minute: float | None = None,
    ) -> None:
        super().__init__(api, options, headers, stream, requests_per_minute)
        self.model = model
        self._base_url = base_url
        self._api_key = api_key

    def _route(self) -> Route:
        base_url = setting(self._base_url, "OPENAI_BASE_URL")
        key = setting(self._api_key, "OPENAI_API_KEY")
        how = "a key (set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that takes none)"
        require(f"openai:{self.model}", {"a model (write openai:MODEL)": self.model.strip(), how: key or base_url})
        base = web_address(base_url or _OPENAI, "'base_url' or OPENAI_BASE_URL")
        return Route(urls_under(base), self.model, {"Authorization": f"Bearer {key}"} if key else {})
