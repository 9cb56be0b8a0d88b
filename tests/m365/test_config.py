import asyncio
import os

import pytest
from aiohttp import web

from cueline import CuelineError, UsageError
from cueline.m365 import DataDrivenTest, Integration, SDKConfig, generate_token, generate_token_from_config
from cueline.targets.activity.credentials import PREFIX
from tests.support.activity_agents import plain_app, serving


@pytest.fixture
def signing(authority, tmp_path, monkeypatch):
    """A local token server, and a .env file in the working folder that names it."""
    lines = [f"{PREFIX}{name.replace('_', '').upper()}={value}" for name, value in authority.settings().items()]
    (tmp_path / ".env").write_text("\n".join(lines))
    monkeypatch.chdir(tmp_path)
    return authority


def test_the_environment_beats_the_file_and_changes_only_on_request(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {f"{PREFIX}TENANTID": "from-environment"})
    (path := tmp_path / "agent.env").write_text(f"{PREFIX}CLIENTID=app\n{PREFIX}TENANTID=from-file")
    config = SDKConfig(path)
    config.config["CONNECTIONS"].clear()
    assert (config.get_connection().CLIENT_ID, config.get_connection().TENANT_ID) == ("app", "from-environment")
    assert f"{PREFIX}CLIENTID" not in os.environ
    SDKConfig(path, load_into_environment=True)
    assert os.environ[f"{PREFIX}CLIENTID"] == "app"


def test_missing_settings_are_named(tmp_path):
    with pytest.raises(UsageError, match=r"typo\.env, which does not exist"):
        SDKConfig(tmp_path / "typo.env").get_connection()
    with pytest.raises(UsageError, match="no client secret"):
        generate_token("app", "", "shop")


async def test_tokens_come_through_msal(signing, monkeypatch):
    settings = signing.settings()
    assert await asyncio.to_thread(generate_token_from_config, SDKConfig()) == signing.issued[0]
    monkeypatch.setenv(f"{PREFIX}AUTHORITY", signing.url)
    app, tenant = settings["client_id"], settings["tenant_id"]
    assert await asyncio.to_thread(generate_token, app, settings["client_secret"], tenant) == signing.issued[1]
    with pytest.raises(CuelineError, match="refused") as refusal:
        await asyncio.to_thread(generate_token, app, "a-mistaken-secret", tenant)
    assert "a-mistaken-secret" not in str(refusal.value)


async def test_an_integration_signs_in_from_its_config_path(signing):
    async def answer(request):
        signing.received.append(request.headers.get("Authorization"))
        return web.json_response({"activities": [{"type": "message", "text": "ok"}]})

    suite = Integration()
    async with serving(plain_app(answer)) as suite._agent_url:
        suite._config_path = ".env"
        client = suite.create_agent_client()
        await client.send_activity("one")
        await client.send_activity("two")
        await DataDrivenTest(
            {"smoke": True, "test": [{"type": "input", "activity": {"text": "three", "deliveryMode": "expectReplies"}}]}
        ).run(client)
    assert await client.get_access_token() == signing.issued[0]
    assert signing.received == [f"Bearer {signing.issued[index]}" for index in (0, 0, 1)]
