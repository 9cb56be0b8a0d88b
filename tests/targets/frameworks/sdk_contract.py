"""What must hold wherever the `openai` or `anthropic` SDK makes the requests. Mix it into a contract's test class."""

import pytest

from cueline.support.errors import TargetError, TargetUnusable
from cueline.support.secrets import redact
from tests.support.chat_server import ChatServer, Response
from tests.targets.frameworks.contract import ask, converse, opened


def failure(status, message, **details):
    return Response(status, {"error": {"message": message, **details}}, {"Retry-After-Ms": "1"})


class SdkContract:
    @property
    def key(self):
        """One for each class, since a key that another has protected would be masked anyway."""
        return f"fake-key-{type(self).__module__}-{type(self).__name__}-123"

    @pytest.mark.parametrize("retries", [0, 3])
    async def test_the_runs_retries_replace_those_of_the_sdk(self, server, retries):
        server.default = failure(429, "slow down")
        with pytest.raises(TargetError, match=r"HTTP 429.*slow down") as raised:
            await ask(self.build(server), "Hi", retries=retries)
        assert not isinstance(raised.value, TargetUnusable)
        assert len(server.requests) == retries + 1

    @pytest.mark.parametrize(
        ("answer", "advice"),
        [
            (failure(401, "no"), "Check the API key"),
            (failure(429, "no", code="insufficient_quota"), "quota is used up"),
            (failure(402, "no", type="billing_error"), "quota is used up"),
            (failure(400, "Your credit balance is too low.", type="invalid_request_error"), "quota is used up"),
        ],
    )
    async def test_a_hopeless_failure_stops_later_requests(self, server, answer, advice):
        server.default = answer
        async with opened(self.build(server)) as target:
            for _ in range(2):
                with pytest.raises(TargetUnusable, match=advice):
                    await converse(target, "Hi")
        assert len(server.requests) == 1

    async def test_a_cause_in_a_list_or_behind_a_gateway_is_shown(self, server):
        metadata = {"raw": f"{self.key} has no cheese", "provider_name": "Acme"}
        server.default = Response(400, [failure(400, "Provider returned error", metadata=metadata).body])
        with pytest.raises(TargetError, match=r"said: Provider returned error \(Acme said: \[secret\] has no cheese"):
            await ask(self.build(server), "Hi")

    async def test_an_echoed_key_is_masked(self, server):
        self.script(server, f"Your key is {self.key}")
        assert redact((await ask(self.build(server), "Hi")).text) == "Your key is [secret]"
        server.default = failure(401, f"{self.key} is wrong")
        with pytest.raises(TargetUnusable, match=r"said: \[secret\] is wrong"):
            await ask(self.build(server), "Hi")

    async def test_a_redirect_is_not_followed(self, server):
        with ChatServer() as other:
            server.default = Response(307, headers={"Location": other.url})
            with pytest.raises(TargetError, match=r"HTTP 307\. Redirects are not followed"):
                await ask(self.build(server), "Hi")
        assert not other.requests

    async def test_a_dropped_connection_names_the_address(self, server):
        server.default = Response(hang_up=True)
        with pytest.raises(TargetError, match=f"{server.url}.* gave no answer"):
            await ask(self.build(server), "Hi")

    async def test_a_filtered_prompt_is_an_ending(self, server):
        server.default = failure(400, "filtered", code="content_filter")
        reply = await ask(self.build(server), "Hi", retries=2)
        assert (reply.text, reply.ending, len(server.requests)) == (None, "filtered", 1)
