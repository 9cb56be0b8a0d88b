"""A token server on loopback, for real MSAL."""

import os
import ssl
from uuid import uuid4

import pytest
import trustme
from aiohttp import web

from tests.support.activity_agents import plain_app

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


@pytest.fixture(autouse=True)
def no_ambient_credentials(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CONNECTIONS__")]:
        monkeypatch.delenv(name)
