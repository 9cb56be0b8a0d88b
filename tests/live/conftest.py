"""A real model behind a server that we did not write. Run these tests with `make test-live`."""

import pytest

from tests.live.llama_server import serve, server_program
from tests.live.smollm2 import model_file


@pytest.fixture(scope="session")
def server(pytestconfig, tmp_path_factory):
    cache = pytestconfig.rootpath / ".cache"
    cache.mkdir(exist_ok=True)
    log = tmp_path_factory.mktemp("llama-server") / "server.log"
    with serve(server_program(cache), model_file(cache), log) as running:
        yield running
