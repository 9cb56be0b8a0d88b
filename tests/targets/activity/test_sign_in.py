"""Real MSAL against a token server on loopback."""

import asyncio
import sys

import msgspec
import pytest

import cueline
from cueline.support.errors import UsageError
from cueline.targets import ActivityTarget, HttpTarget, TargetError
from cueline.targets.activity.credentials import PREFIX, Tokens, find_credentials
from tests.support.activity_agents import serving
from tests.support.authority import SECRET
from tests.support.posting import ask
from tests.targets.activity.agents import send


async def test_one_token_serves_every_run_and_is_never_written_out(authority):
    scenarios = cueline.parse("# SCENARIO One\n## [USER]\nhi\n## [AGENT]\n### CHECK Contains\nhi\n")
    async with serving(authority.agent()) as url:
        report = await cueline.run_async(scenarios, ActivityTarget(url, **authority.settings()), runs=8, jobs=8)
    [token] = authority.issued
    assert authority.received == [f"Bearer {token}"] * 8
    written = msgspec.json.encode(report.scenarios).decode()
    assert "Bearer [secret]" in written
    assert token not in written


async def test_an_http_target_signs_in_only_with_the_secret_in_its_env_file(authority, tmp_path, monkeypatch):
    variables = {"CLIENTID": "app", "CLIENTSECRET": SECRET, "TENANTID": "shop", "AUTHORITY": authority.url}
    (tmp_path / "agent.env").write_text("".join(f"{PREFIX}{name}={value}\n" for name, value in variables.items()))
    (tmp_path / "other.env").write_text("COLOUR=red\n")
    for name, value in variables.items():
        monkeypatch.setenv(PREFIX + name, value)
    async with serving(authority.agent()) as url:
        for file in (None, tmp_path / "other.env", tmp_path / "agent.env"):
            with pytest.raises(TargetError, match="HTTP 500"):
                await ask(HttpTarget(url, env_file=file))
    assert authority.received == [None, None, f"Bearer {authority.issued[0]}"]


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
