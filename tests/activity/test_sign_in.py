"""Real MSAL against a token server on loopback."""

import asyncio
import ssl
import sys
from uuid import uuid4

import msgspec
import pytest
import trustme
from aiohttp import web

import cueline
from cueline.core.errors import UsageError
from cueline.targets import ActivityTarget, TargetError
from cueline.targets.activity.credentials import PREFIX, Tokens, find_credentials
from tests.activity.agents import send
from tests.support.activity_agents import plain_app, serving

SECRET = "right-client-secret"


class Authority:
    def __init__(self):
        self.url = ""
        self.lifetime = 3600
        self.issued = []
        self.received = []

    def settings(self, **changes):
        return {"client_id": "app", "client_secret": SECRET, "tenant_id": "shop", "authority": self.url} | changes

    async def discovery(self, request):
        base = f"{self.url}/shop"
        endpoints = {"authorization_endpoint": f"{base}/authorize", "token_endpoint": f"{base}/token"}
        return web.json_response({"issuer": f"{base}/v2.0", **endpoints})

    async def token(self, request):
        form = await request.post()
        assert (form["grant_type"], form["client_id"], form["scope"]) == ("client_credentials", "app", "app/.default")
        if form["client_secret"] != SECRET:
            refusal = {"error": "invalid_client", "error_description": f"{form['client_secret']} is wrong"}
            return web.json_response(refusal, status=401)
        self.issued.append(f"token-{uuid4()}")
        return web.json_response({"access_token": self.issued[-1], "token_type": "Bearer", "expires_in": self.lifetime})

    def agent(self):
        """It repeats the header that it got."""

        async def messages(request):
            self.received.append(request.headers.get("Authorization"))
            return web.Response(status=500, text=self.received[-1])

        return plain_app(messages)


@pytest.fixture
async def authority(tmp_path, monkeypatch):
    issuer, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    issuer.issue_cert("127.0.0.1").configure_cert(tls)
    issuer.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    authority, app = Authority(), web.Application()
    app.router.add_get("/shop/v2.0/.well-known/openid-configuration", authority.discovery)
    app.router.add_post("/shop/token", authority.token)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    authority.url = f"https://127.0.0.1:{runner.addresses[0][1]}"
    yield authority
    await runner.cleanup()


async def test_one_token_serves_every_run_and_is_never_written_out(authority):
    scenarios = cueline.parse("# SCENARIO One\n## [USER]\nhi\n## [AGENT]\n### CHECK Contains\nhi\n")
    async with serving(authority.agent()) as url:
        report = await cueline.run_async(scenarios, ActivityTarget(url, **authority.settings()), runs=8, jobs=8)
    [token] = authority.issued
    assert authority.received == [f"Bearer {token}"] * 8
    written = msgspec.json.encode(report.scenarios).decode()
    assert "Bearer [secret]" in written
    assert token not in written


async def test_a_token_near_its_end_is_renewed(authority, connect):
    authority.lifetime = 60
    session = await connect(authority.agent(), **authority.settings())
    await send(session, "one")
    await send(session, "two")
    assert authority.received == [f"Bearer {token}" for token in authority.issued[-2:]]


@pytest.mark.parametrize(
    ("change", "problem"),
    [({"client_secret": "wrong-client-secret"}, "refused.*invalid_client"), ({"tenant_id": "other"}, "cannot sign in")],
)
async def test_a_failed_sign_in_is_a_clear_error(authority, change, problem):
    tokens = Tokens(find_credentials(**authority.settings(**change)))
    for error in await asyncio.gather(tokens.get(), tokens.get(), return_exceptions=True):
        with pytest.raises(TargetError, match=problem):
            raise error
        assert "client-secret" not in str(error)


async def test_arguments_beat_the_file_which_beats_the_environment(authority, connect, tmp_path, monkeypatch):
    for name, value in {"CLIENTID": "no", "CLIENTSECRET": "no", "TENANTID": "shop", "AUTHORITY": authority.url}.items():
        monkeypatch.setenv(PREFIX + name, value)
    (tmp_path / ".env").write_text(f'{PREFIX}CLIENTID=no\nexport {PREFIX}CLIENTSECRET="{SECRET}"\n')
    await send(await connect(authority.agent(), client_id="app", env_file=tmp_path / ".env"), "hi")
    await send(await connect(authority.agent(), anonymous=True), "hi")
    monkeypatch.setenv(f"{PREFIX}ANONYMOUS_ALLOWED", "true")
    await send(await connect(authority.agent()), "hi")
    assert authority.received == [f"Bearer {authority.issued[0]}", None, None]


def test_incomplete_settings_say_what_is_missing(tmp_path):
    with pytest.raises(UsageError, match=r"'tenant_id'.*TENANTID"):
        find_credentials(client_id="app", client_secret=SECRET)
    with pytest.raises(UsageError, match=r"cannot read the \.env file"):
        find_credentials(env_file=tmp_path / "absent")


async def test_only_signing_in_needs_the_extra(authority, connect, monkeypatch):
    monkeypatch.setitem(sys.modules, "msal", None)
    monkeypatch.setitem(sys.modules, "dotenv", None)
    await send(await connect(authority.agent()), "hi")
    assert authority.received == [None]
    for settings in (authority.settings(), {"env_file": ".env"}):
        with pytest.raises(UsageError, match=r"cueline\[m365\]"):
            await connect(authority.agent(), **settings)
