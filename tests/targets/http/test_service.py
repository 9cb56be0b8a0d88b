"""Tokens and certificates of an HTTP target."""

import ssl

import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from cueline.project.config import find_project
from cueline.project.specs import target_from
from cueline.support.errors import UsageError
from cueline.targets import TargetError
from cueline.targets.specs import make_target
from tests.support.chat_server import ChatServer, Response
from tests.support.posting import ask

OK = Response(body={"text": "ok"})


async def test_a_client_certificate_and_a_private_authority(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_REQUIRED
    client = authority.issue_cert("client.example")
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    client.private_key_and_cert_chain_pem.write_to_path(tmp_path / "both.pem")
    client.cert_chain_pems[0].write_to_path(tmp_path / "cert.pem")
    key = serialization.load_pem_private_key(client.private_key_pem.bytes(), None)
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.BestAvailableEncryption(b"pw")
    (tmp_path / "key.pem").write_bytes(key.private_bytes(*form))
    with ChatServer(default=OK, tls=context) as server:

        async def text(**keys):
            return (await ask(make_target(server.url, {"ca_file": "ca.pem", **keys}, tmp_path))).text

        assert await text(client_cert="both.pem") == "ok"
        assert await text(client_cert="cert.pem", client_key="key.pem", client_key_password="pw") == "ok"
        with pytest.raises(TargetError):
            await text()
        with pytest.raises(UsageError, match="client_key_password"):
            await text(client_cert="cert.pem", client_key="key.pem")
        with pytest.raises(UsageError, match="'ca_file' must name"):
            await text(ca_file="missing.pem")
    assert len(server.requests) == 2


async def test_a_token_provider_is_asked_each_time_and_its_token_is_masked(loopback, tmp_path):
    (tmp_path / "shop_auth.py").write_text("ends = iter('ab')\nasync def token(): return 'fake-value-' + next(ends)")
    loopback.script = [OK, Response(403, "fake-value-b is old")]
    target = make_target(loopback.url, {"token_provider": "shop_auth.py:token"}, tmp_path)
    await ask(target)
    with pytest.raises(TargetError, match=r"\[secret\] is old"):
        await ask(target)
    assert [each.headers["Authorization"] for each in loopback.requests] == [
        "Bearer fake-value-a",
        "Bearer fake-value-b",
    ]


@pytest.mark.extras
async def test_an_env_file_fills_the_targets_table(loopback, tmp_path):
    (tmp_path / ".env").write_text(f"SHOP_AT={loopback.url}\nSHOP_LOGIN=fake-value-c\n")
    table = 'url = "${SHOP_AT}"\nenv_file = ".env"\nheaders = { X-Login = "${SHOP_LOGIN}" }'
    (tmp_path / "cueline.toml").write_text(f"[targets.shop]\n{table}")
    loopback.default = Response(403, "fake-value-c is old")
    with pytest.raises(TargetError, match=r"\[secret\] is old"):
        await ask(target_from("shop", find_project([tmp_path])))
    assert loopback.requests[0].headers["X-Login"] == "fake-value-c"


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"token_provider": str, "headers": {"authorization": "x"}}, "Remove one"),
        ({"client_key": "key.pem"}, "need 'client_cert'"),
        ({"ca_file": "ca.pem"}, "https://"),
        ({"tool_results": "results"}, "needs 'tool_calls'"),
        ({"conversation_id": "id", "conversation_id_header": "Id"}, "only one"),
        ({"headers": {"Content-Type": "multipart/form-data"}, "body": ["{{message}}"]}, "table of fields"),
    ],
)
async def test_wrong_settings(loopback, tmp_path, table, message):
    with pytest.raises(UsageError, match=message):
        await ask(make_target(loopback.url, table, tmp_path))
