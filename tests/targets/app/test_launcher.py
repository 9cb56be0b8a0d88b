import asyncio
import socket
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pytest

import cueline
from cueline.model.messages import Message, Reply
from cueline.support.errors import TargetError, UsageError
from cueline.targets import Run
from cueline.targets.app.launcher import App
from cueline.targets.specs import make_target
from tests.support.processes import example, free_port, is_running

pytestmark = pytest.mark.slow

SHOP = """
import os, signal, subprocess, sys
from http.server import BaseHTTPRequestHandler, HTTPServer
class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/crash":
            print("disk on fire", os.environ["SHOP_KEY"])
            os._exit(7)
        self.send_response(503 if self.path == "/warming" else 200)
        self.end_headers()
        self.wfile.write(b"open")
print("noise\\n" * 200_000)
open("pid", "w").write(str(os.getpid()))
if "stubborn" in sys.argv:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
if "parent" in sys.argv:
    open("child", "w").write(str(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"]).pid))
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.fixture(autouse=True)
def port(pytester):
    Path("shop.py").write_text(SHOP)
    return free_port()


def shop(port, *flags, target=None, path="", **options):
    def ask(messages):
        with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/{messages[-1]['content']}") as response:
            return response.read().decode()

    env = {"PORT": str(port), "SHOP_KEY": "hunter2hunter2"}
    options = {"command": [sys.executable, "shop.py", *flags], "env": env, **options}
    return App(target or ask, ready_url=f"http://127.0.0.1:{port}/{path}", **options)


async def say(app, text):
    async with app.session(Run()) as session:
        assert not hasattr(session, "listen")
        return (await session.send(Message("user", text), [])).text


def test_the_documented_example(port):
    Path("pyproject.toml").write_text(example("state.md", "toml").replace("8000", str(port)))
    Path("client.py").write_text(
        f"import http.client\ndef ask(messages):\n  c = http.client.HTTPConnection('127.0.0.1', {port})\n"
        "  c.request('GET', '/')\n  return c.getresponse().read().decode()"
    )
    cueline.assert_passes(cueline.parse("## [USER]\nHi\n## [AGENT]\n### CHECK Equals\nopen"), "shop")
    assert not is_running("pid")


async def test_a_noisy_tree_that_ignores_sigterm_is_stopped(port):
    async with shop(port, "parent", "stubborn") as app:
        assert await say(app, "hi") == "open"
        assert is_running("child")
    async with asyncio.timeout(20):
        while is_running("pid") or is_running("child"):
            await asyncio.sleep(0.01)


async def test_a_death_shows_the_output_without_secrets(port):
    async with shop(port) as app:
        for text in ("crash", "hi"):
            with pytest.raises(TargetError, match=r"(?s)code 7 during.*disk on fire \[secret\]") as caught:
                await say(app, text)
    assert len(str(caught.value)) < 1000


async def test_a_death_ends_a_call_that_would_wait_forever(port):
    async def hang(messages):
        _, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(b"GET /crash HTTP/1.0\r\n\r\n")
        writer.close()
        await asyncio.Event().wait()

    async with shop(port, target=hang) as app, asyncio.timeout(20):
        with pytest.raises(TargetError, match="code 7"):
            await say(app, "hi")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"command": ["./absent"]}, "could not start"),
        ({"command": [sys.executable, "-c", "raise SystemExit('no database')"]}, "(?s)code 1 before.*no database"),
        ({"path": "warming", "timeout": 1}, "not ready"),
    ],
)
async def test_a_failed_start_gives_its_cause(port, options, message):
    with pytest.raises(UsageError, match=message):
        await shop(port, **options).__aenter__()
    assert not (Path("pid").exists() and is_running("pid"))


async def test_a_taken_port_is_refused_before_the_start(port):
    with socket.create_server(("127.0.0.1", port)), pytest.raises(UsageError, match="already answers"):
        await shop(port).__aenter__()
    assert not Path("pid").exists()


async def test_an_interrupted_start_is_stopped(port):
    opening = asyncio.create_task(shop(port, path="warming").__aenter__())
    while not (opening.done() or (Path("pid").exists() and Path("pid").read_text())):
        await asyncio.sleep(0.01)
    opening.cancel()
    with pytest.raises(asyncio.CancelledError):
        await opening
    assert not is_running("pid")


@pytest.mark.parametrize("ending", ["terminate", "kill"])
async def test_the_app_does_not_outlive_cueline(port, ending):
    script = f"""
import asyncio, sys
from cueline.targets.app.launcher import App
async def main():
    async with App(print, command=[sys.executable, "shop.py"], ready_url="http://127.0.0.1:{port}",
                   env=dict(PORT="{port}")):
        print(flush=True)
        await asyncio.sleep(99)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as owner:
        owner.stdout.readline()
        was_running = is_running("pid")
        getattr(owner, ending)()
    assert was_running
    async with asyncio.timeout(20):
        while is_running("pid"):
            await asyncio.sleep(0.01)


async def test_the_traits_of_the_target_are_kept(port):
    class Late:
        stateful = takes_messages = True

        def session(self, run):
            return nullcontext(self)

        async def listen(self, seconds, *, until_more):
            return Reply(f"{seconds} {until_more}")

    async with shop(port, target=Late()) as app, app.session(Run()) as session:
        assert app.stateful and app.takes_messages
        assert (await session.listen(2, until_more=True)).text == "2 True"


@pytest.mark.parametrize(
    ("table", "message"),
    [({"command": ["x"]}, "needs 'ready_url'"), ({"command": ["x"], "ready_url": "health"}, "must be a web address")],
)
def test_a_wrong_table_is_refused(table, message):
    with pytest.raises(UsageError, match=message):
        make_target("builtins:print", {"app": table}, Path())
