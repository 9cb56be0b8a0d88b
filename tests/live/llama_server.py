"""Find or install llama.cpp's server, and run it on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

import pytest

HOST = "127.0.0.1"
STARTUP_SECONDS = 120
REMEDY = "Install llama.cpp so that llama-server is on PATH, or install micromamba, then run `make test-live` again."


@dataclass(frozen=True)
class Server:
    base_url: str
    api_key: str


def server_program(cache: Path) -> str:
    """Give the llama-server on PATH, or else conda-forge's, which is installed into `cache` on first use."""
    prefix = cache / "llama.cpp"
    if program := shutil.which("llama-server") or shutil.which("llama-server", path=prefix / "bin"):
        return program
    if not shutil.which("micromamba"):
        pytest.fail(f"Neither llama-server nor micromamba is on PATH. {REMEDY}", pytrace=False)
    install = subprocess.run(
        [
            "micromamba",
            "create",
            "--yes",
            "--prefix",
            prefix,
            "--override-channels",
            "-c",
            "conda-forge",
            "llama.cpp=*=cpu*",
        ],
        capture_output=True,
        encoding="utf-8",
    )
    if install.returncode != 0:
        pytest.fail(
            f"micromamba could not install llama.cpp:\n{install.stderr}\n"
            "Install llama.cpp another way, so that llama-server is on PATH.",
            pytrace=False,
        )
    return str(prefix / "bin" / "llama-server")


@contextmanager
def serve(program: str, model: Path, log: Path) -> Iterator[Server]:
    port = free_port()
    api_key = f"sk-{secrets.token_hex(16)}"
    command = [program, "--jinja", "--model", model, "--host", HOST, "--port", str(port)]
    command += ["--threads", "1", "--parallel", "1", "--ctx-size", "1024"]
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env={**os.environ, "LLAMA_API_KEY": api_key}, stdout=output, stderr=subprocess.STDOUT
        )
    try:
        wait_until_healthy(process, port, log)
        yield Server(f"http://{HOST}:{port}/v1", api_key)
    finally:
        # The server has nothing to save, and unlike a polite signal this one cannot be ignored.
        process.kill()
        process.wait()


def free_port() -> int:
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


def wait_until_healthy(process: subprocess.Popen, port: int, log: Path) -> None:
    deadline = time.monotonic() + STARTUP_SECONDS
    while not is_healthy(port):
        if process.poll() is not None or time.monotonic() > deadline:
            pytest.fail(f"llama-server did not become ready. Its log:\n{log.read_text('utf-8')}", pytrace=False)
        time.sleep(0.1)


def is_healthy(port: int) -> bool:
    with closing(HTTPConnection(HOST, port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == HTTPStatus.OK
        except OSError:
            return False
