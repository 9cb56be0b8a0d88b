"""Pacing, fatal answers, signing in, proxies and certificates."""

import asyncio
import os
import ssl
from base64 import b64encode
from pathlib import Path

import pytest
import trustme

from cueline.support.calling.calls import CallLimits, call_limits
from cueline.support.errors import TargetUnusable, UsageError
from cueline.targets import AzureTarget, OpenAITarget, TargetError
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response
from tests.support.posting import ask


@pytest.fixture(autouse=True)
def plain_network(monkeypatch):
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_CA_BUNDLE", "SSL_CERT_FILE")):
            monkeypatch.delenv(name)


@pytest.fixture
async def clock(monkeypatch):
    """Makes a sleep move the loop's time on, and gives the seconds that were slept through."""
    loop, sleep, skipped = asyncio.get_running_loop(), asyncio.sleep, []
    now = loop.time

    async def skip(seconds):
        skipped.append(seconds)
        await sleep(0)

    monkeypatch.setattr(loop, "time", lambda: now() + sum(skipped))
    monkeypatch.setattr(asyncio, "sleep", skip)
    call_limits.set(CallLimits(timeout=20))
    return lambda: sum(skipped)


async def test_a_429_holds_back_other_calls_to_that_address_only(loopback, clock):
    loopback.script, loopback.default = [Response(429, headers={"Retry-After": "100"})], "Hi"
    async with OpenAITarget("m", base_url=loopback.base_url) as first:
        with pytest.raises(TargetError, match="429"):
            await ask(first)
        await ask(OpenAITarget("m", base_url=f"{loopback.url}/other"))
        assert clock() == 0
        await ask(OpenAITarget("judge", base_url=loopback.base_url))
        assert clock() > 60


async def test_geminis_delay_and_message_are_read_from_its_list_body(loopback, clock):
    details = [{"@type": "type.googleapis.com/google.rpc.Help"}, "other", {"retryDelay": "39.5s"}]
    loopback.default = Response(429, [{"error": {"code": 429, "message": "Slow down", "details": details}}])
    with pytest.raises(TargetError, match="It said: Slow down"):
        await ask(OpenAITarget("m", base_url=loopback.base_url), retries=1)
    assert 39.5 <= clock() < 50


@pytest.mark.parametrize("raw", ["one image for fake-key-123", {"error": "one image for fake-key-123"}])
async def test_openrouters_cause_is_shown_and_masked(loopback, raw):
    error = {"message": "Provider returned error", "metadata": {"raw": raw, "provider_name": "Acme"}}
    loopback.default = Response(400, {"error": error})
    with pytest.raises(TargetError, match=r"returned error \(Acme said: .*one image for \[secret\]"):
        await ask(OpenAITarget("m", base_url=loopback.base_url, api_key="fake-key-123"))


@pytest.mark.extras
async def test_exhausted_anthropic_credit_stops_all_calls(loopback):
    error = {"type": "invalid_request_error", "message": "Your credit balance is too low to access the Anthropic API."}
    loopback.default = Response(400, {"type": "error", "error": error})
    for spec in ("anthropic:m", "openai:m"):
        async with make_target(spec, {"base_url": loopback.url, "api_key": "fake-key-123"}, Path()) as target:
            for _ in range(2):
                with pytest.raises(TargetUnusable, match="billing"):
                    await ask(target)
    assert len(loopback.requests) == 2


async def test_requests_per_minute(loopback, clock):
    loopback.default = "Hi"
    target = make_target("openai:m", {"base_url": loopback.base_url, "requests_per_minute": "1"}, Path())
    async with target:
        for _ in range(4):
            await ask(target)
    assert 120 < clock() <= 180


@pytest.mark.parametrize(("status", "code"), [(401, "invalid_api_key"), (402, None), (429, "insufficient_quota")])
async def test_a_bad_key_or_no_quota_stops_all_calls_with_one_message(loopback, status, code):
    together = asyncio.Barrier(3)

    async def refuse(request):
        return Response(status, {"error": {"code": code, "message": f"Request {await together.wait()}"}})

    loopback.default = refuse
    async with OpenAITarget("m", base_url=loopback.base_url) as target:
        errors = []
        for _ in range(2):
            errors += await asyncio.gather(*(ask(target, retries=2) for _ in range(3)), return_exceptions=True)
    assert {type(error) for error in errors} == {TargetUnusable}
    assert len(set(map(str, errors))) == 1
    assert len(loopback.requests) == 3


async def test_a_dropped_connection_is_retried_up_to_the_limit(loopback, clock):
    loopback.default = Response(hang_up=True)
    with pytest.raises(TargetError, match="no whole answer"):
        await ask(OpenAITarget("m", base_url=loopback.base_url), retries=1)
    assert len(loopback.requests) == 2


async def test_azure_with_entra(loopback, monkeypatch, tmp_path):
    loopback.default = "Hi"
    monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", "fixed")
    (tmp_path / "entra_auth.py").write_text("tokens = iter('ab')\ndef token(): return next(tokens)")
    await ask(AzureTarget("d", endpoint=loopback.url))
    renewing = make_target("azure:d", {"endpoint": loopback.url, "token_provider": "entra_auth.py:token"}, tmp_path)
    await ask(renewing)
    await ask(renewing)
    assert [each.headers["Authorization"] for each in loopback.requests] == ["Bearer fixed", "Bearer a", "Bearer b"]
    assert not any("api-key" in each.headers for each in loopback.requests)


async def test_an_echoed_entra_token_is_masked(loopback):
    loopback.default = Response(401, "fake-token-123 is old")
    with pytest.raises(TargetUnusable, match=r"\[secret\] is old"):
        await ask(AzureTarget("d", endpoint=loopback.url, token_provider=lambda: "fake-token-123"))


async def test_proxy_variables(loopback, monkeypatch):
    loopback.default = "Direct"
    with ChatServer(default="Proxied") as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert (await ask(OpenAITarget("m", base_url=loopback.base_url))).text == "Proxied"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert (await ask(OpenAITarget("m", base_url=loopback.base_url))).text == "Direct"


@pytest.fixture
def private(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with ChatServer(default="Hi", tls=context) as server:
        yield server


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
async def test_a_private_authority(private, monkeypatch, tmp_path, variable):
    target = OpenAITarget("m", base_url=private.base_url)
    with pytest.raises(TargetError, match=r"certificate.*SSL_CERT_FILE"):
        await ask(target)
    monkeypatch.setenv(variable, str(tmp_path / "missing.pem"))
    with pytest.raises(UsageError, match=variable):
        await ask(target)
    monkeypatch.setenv(variable, str(tmp_path / "ca.pem"))
    assert (await ask(target)).text == "Hi"


async def test_a_tunnelling_proxy_gets_its_password_and_not_the_key(private, monkeypatch, tmp_path):
    heads = []

    async def copy(reader, writer):
        while piece := await reader.read(65536):
            writer.write(piece)
        writer.close()

    async def tunnel(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", private.url.rpartition(":")[2])
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer), return_exceptions=True)

    async with await asyncio.start_server(tunnel, "127.0.0.1", 0) as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ada:pw@127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
        assert (await ask(OpenAITarget("m", base_url=private.base_url, api_key="fake-key-123"))).text == "Hi"
    [head] = heads
    assert b64encode(b"ada:pw") in head
    assert b"fake-key-123" not in head
