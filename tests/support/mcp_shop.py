"""An MCP server for either version of the SDK. It speaks stdio, or HTTP if it is given a port."""

import os
import sys
from pathlib import Path

from pydantic import BaseModel

try:
    from mcp.server.mcpserver import Image, MCPServer
    from mcp.server.mcpserver.exceptions import ToolError
except ImportError:
    from mcp.server.fastmcp import FastMCP as MCPServer
    from mcp.server.fastmcp import Image
    from mcp.server.fastmcp.exceptions import ToolError

server = MCPServer("shop", log_level="ERROR")


class Refund(BaseModel):
    refunded: int


@server.tool()
def refund(order: str, amount: int) -> Refund:
    """Refund an order."""
    if order != "A-42":
        raise ToolError(f"no such order: {order}")
    return Refund(refunded=amount)


@server.tool()
def echo(tool: str = "") -> str:
    return tool


class Total(BaseModel):
    result: int


@server.tool()
def total() -> Total:
    return Total(result=5)


@server.tool()
def photo():
    return Image(data=b"pixels", format="png")


@server.tool()
def crash() -> str:
    print("disk on fire", os.environ.get("SHOP_KEY"), file=sys.stderr, flush=True)
    os._exit(7)


Path("pid").write_text(str(os.getpid()))
if sys.argv[1:]:
    import uvicorn

    uvicorn.run(server.streamable_http_app(), host="127.0.0.1", port=int(sys.argv[1]), log_level="error")
else:
    server.run()
