"""A server that speaks only revision 2026-07-28 of MCP."""

import sys

import pytest

from cueline.support.errors import TargetError
from cueline.targets.mcp.server import McpServer
from tests.targets.mcp.test_server import call

pytestmark = pytest.mark.extras

# The SDK's server speaks every revision, so a thread in front of it refuses `initialize`.
SERVER = """
import json, os, threading
from mcp.server.mcpserver import MCPServer
from mcp.types import InputRequiredResult

server = MCPServer("shop", log_level="ERROR")

@server.tool()
def greet() -> str:
    return "Hello"

@server.tool()
def confirm() -> InputRequiredResult:
    return InputRequiredResult(request_state="waiting")

incoming, outgoing, (read, write) = os.fdopen(os.dup(0), "rb"), os.dup(1), os.pipe()
os.dup2(read, 0)

def refuse_initialize():
    for line in incoming:
        if (request := json.loads(line)).get("method") == "initialize":
            error = {"code": -32601, "message": "Method not found"}
            os.write(outgoing, json.dumps({"jsonrpc": "2.0", "id": request["id"], "error": error}).encode() + b"\\n")
        else:
            os.write(write, line)
    os.close(write)

threading.Thread(target=refuse_initialize, daemon=True).start()
server.run()
"""


async def test_a_server_without_initialize_is_discovered_and_a_request_for_input_is_no_result():
    async with McpServer(command=[sys.executable, "-c", SERVER]) as server:
        assert (await call(server, "greet")).text == "Hello"
        with pytest.raises(TargetError, match="'confirm' asked for more input"):
            await call(server, "confirm")
