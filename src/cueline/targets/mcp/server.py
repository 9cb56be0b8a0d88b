"""An MCP server: tools for a model, or a target of its own. Works with versions 1 and 2 of the SDK."""

import asyncio
import logging
from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Self

from cueline.model.messages import Arguments, Input, Message, Reply, ToolCall
from cueline.model.target import BuiltInTarget, Run, Session
from cueline.model.tools import Tool, ToolError
from cueline.support.errors import TargetError, TargetUnusable, UsageError, missing_extra, suggestion
from cueline.support.secrets import protect_settings, redact
from cueline.targets.app.output import ChildOutput
from cueline.targets.http.addressing import is_web_address
from cueline.targets.mcp.values import Json, arguments_for, read_result

_INVALID_PARAMS = -32602


# With no handler, Python prints the SDK's tracebacks. They quote what a server sent, cut so that no key is recognised.
for _name in ("mcp", "client"):
    logging.getLogger(_name).addHandler(logging.NullHandler())


class McpServer(BuiltInTarget):
    """The server at `url`, or the one that `command` starts. `timeout` bounds the wait for its list of tools."""

    stateful = True

    def __init__(
        self,
        url: str = "",
        *,
        command: list[str] | None = None,
        env: dict[str, str] | None = None,
        cwd: Path | None = None,
        headers: dict[str, str] | None = None,
        timeout: float = 60,
    ) -> None:
        if bool(url) == bool(command) or isinstance(command, str):
            raise UsageError('an MCP server needs either a URL or a \'command\' such as ["python", "server.py"].')
        if url and not is_web_address(url):
            raise UsageError("an MCP server's URL starts with http:// or https://. To start a program, set 'command'.")
        if (url and env) or (command and headers):
            raise UsageError("an MCP server takes 'env' only with 'command', and 'headers' only with a URL.")
        if not timeout > 0:
            raise UsageError(f"an MCP server's 'timeout' must be more than 0 seconds, not {timeout}.")
        self._url, self._command, self._cwd, self._timeout = url, command, cwd, timeout
        self._env, self._headers = env or {}, headers or {}
        # Later words of a command, like a URL's query and user, may hold a key.
        shown = " ".join(command[:2]) if command else url.partition("?")[0].rpartition("@")[2]
        self._name = f"the MCP server '{shown}'"

    async def __aenter__(self) -> Self:
        try:
            import anyio
            import mcp  # noqa: F401
        except ImportError:
            raise missing_extra("An MCP server", "mcp") from None
        protect_settings([self._env, self._command, self._url, {"headers": self._headers}])
        self._output = ChildOutput()
        self._scope = anyio.CancelScope()
        self._cause = "the connection closed"
        self._http_failure = ""
        ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # A task of its own, since the SDK cancels the task that opened a connection when that connection breaks.
        self._connection = asyncio.create_task(self._hold(ready))
        try:
            await asyncio.wait([ready, self._connection], timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)
            if self._connection.done():
                raise UsageError(self._problem(f"could not be opened: {self._cause}"))
            if not ready.done():
                late = f"did not list its tools within {self._timeout:g} s. If it is only slow, raise its 'timeout'"
                raise UsageError(self._problem(late))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *exception: Any) -> None:
        # Cancelling the task instead could interrupt the SDK while it stops the process.
        self._scope.cancel()
        try:
            await asyncio.wait([self._connection])
        finally:
            self._output.close()

    async def _hold(self, ready: "asyncio.Future[None]") -> None:
        from mcp import ClientSession

        try:
            async with AsyncExitStack() as stack:
                read, write, *_ = await self._streams(stack)
                self._client = await stack.enter_async_context(ClientSession(read, write))
                with self._scope:
                    await self._negotiate()
                    self._tools = await self._list_tools()
                    ready.set_result(None)
                    await asyncio.Event().wait()
        except Exception as error:
            self._cause = _described(error)

    async def _negotiate(self) -> None:
        """Revision 2026-07-28 has `server/discover` in place of `initialize`. Only version 2 of the SDK knows it.

        `initialize` goes first, since an older server may leave an unknown request unanswered, or exit on it.
        """
        try:
            await self._client.initialize()
        except Exception as refusal:
            if not hasattr(self._client, "discover"):
                raise
            try:
                await self._client.discover()
            except Exception as error:
                causes = dict.fromkeys(map(_described, (refusal, error)))
                raise TargetError("; 'server/discover' then gave: ".join(causes)) from None

    async def _streams(self, stack: AsyncExitStack) -> Any:
        from mcp import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        # The two versions need clients from different HTTP libraries, and this makes the right one.
        from mcp.shared._httpx_utils import create_mcp_http_client

        if self._command:
            program, *arguments = self._command
            server = StdioServerParameters(command=program, args=arguments, env=self._env, cwd=self._cwd)
            return await stack.enter_async_context(stdio_client(server, errlog=self._output.file))
        client = await stack.enter_async_context(create_mcp_http_client(headers=self._headers))
        client.event_hooks["response"] += [_stay_on_host, self._note_status]
        return await stack.enter_async_context(streamable_http_client(self._url, http_client=client))

    async def _note_status(self, response: Any) -> None:
        """The SDK's own error may leave the status out."""
        if response.request.method == "POST":
            self._http_failure = "" if response.is_success else f" (HTTP {response.status_code})"

    async def _list_tools(self) -> dict[str, Json]:
        from mcp.types import PaginatedRequestParams

        tools: dict[str, Json] = {}
        cursors: list[str] = []
        while True:
            params = PaginatedRequestParams(cursor=cursors[-1]) if cursors else None
            page = (await self._client.list_tools(params=params)).model_dump(by_alias=True, mode="json")
            tools |= {tool["name"]: tool for tool in page["tools"]}
            if not (cursor := page.get("nextCursor")):
                return tools
            if cursor in cursors:
                raise TargetError("its list of tools never ends, since a page comes twice")
            cursors.append(cursor)

    async def tools(self) -> Sequence[Tool]:
        """Returns the server's tools, for a model to call. The server must be open."""
        return [
            Tool(name, tool.get("description") or "", tool["inputSchema"], partial(self._value, name))
            for name, tool in self._tools.items()
        ]

    async def _value(self, name: str, arguments: Mapping[str, Any]) -> Any:
        return (await self._call(name, arguments))[0]

    async def _call(self, name: str, arguments: Mapping[str, Any]) -> tuple[Any, str | None]:
        # Without this, the SDK raises an error whose advice is for its own users.
        options: dict[str, Any] = {"allow_input_required": True} if hasattr(self._client, "discover") else {}
        call = asyncio.create_task(self._client.call_tool(name, dict(arguments), **options))
        try:
            await asyncio.wait([call, self._connection], return_when=asyncio.FIRST_COMPLETED)
        finally:
            abandoned = call.cancel()
        if abandoned or ((error := call.exception()) and self._connection.done()):
            raise TargetUnusable(self._problem(f"was lost in the call of '{name}': {self._cause}"))
        if error is None:
            return read_result(self._tools[name], call.result().model_dump(by_alias=True, mode="json"))
        # Some servers refuse bad arguments with a protocol error, which a model can correct like any other.
        if getattr(getattr(error, "error", None), "code", None) == _INVALID_PARAMS:
            raise ToolError(str(error))
        raise TargetError(self._problem(f"gave no result for '{name}': {_described(error)}"))

    def _problem(self, what: str) -> str:
        return redact(f"{self._name} {what.removesuffix('.')}{self._http_failure}.{self._output.tail()}")

    def _tool_names(self, run: Run) -> frozenset[str]:
        return frozenset(self._tools)

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Returns the server itself as the session, so all runs share one connection."""
        return nullcontext(self)

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        """Calls the tool that the input's `tool` parameter names, and returns its result as the reply."""
        if not isinstance(input, Arguments) or "tool" not in input.named:
            raise TargetError(
                f"{self._name} takes tool calls, not chat. Name a tool under '## PARAMETER tool', "
                "or give the server to a model with 'mcp = [...]' in the config."
            )
        if (name := str(input.named["tool"])) not in self._tools:
            raise TargetError(f"{self._name} has no tool '{name}'. {suggestion(name, self._tools)}")
        arguments = arguments_for(self._tools[name], input)
        try:
            value, text = await self._call(name, arguments)
        except ToolError as error:
            # No text: "order A-42 not found" must pass neither `Contains A-42` nor `Not Contains voucher`.
            value, text = {"error": str(error)}, None
        return Reply(text, tool_calls=[ToolCall(name, arguments, result=value)])


async def _stay_on_host(response: Any) -> None:
    """Version 1 of the SDK follows any redirect, headers and all. One from /mcp to /mcp/ is common, and harmless."""
    if response.has_redirect_location:
        here = response.request.url
        there = here.join(response.headers["location"])
        if there.netloc != here.netloc or there.scheme not in (here.scheme, "https"):
            del response.headers["location"]


def _described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__
