"""Serves a `Toolbox` with the MCP SDK."""

import sys
from contextlib import redirect_stdout
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from sqldojo import SqldojoError, __version__
from sqldojo_adapters.mcp_stdio.toolbox import Toolbox

_INSTRUCTIONS = "SQL tasks with graded answers. Call reset to get a task, then act with its rules' tools."


async def serve(toolbox: Toolbox) -> None:
    """Answer on standard input and output until the input ends."""
    server = _make_server(toolbox)
    async with stdio_server() as (incoming, outgoing):
        # A plugin's print() would otherwise land among the messages.
        with redirect_stdout(sys.stderr):
            await server.run(incoming, outgoing, server.create_initialization_options())


def _make_server(toolbox: Toolbox) -> Any:
    # Results are built from their wire form, which is the same in both major versions of the SDK.
    async def list_tools() -> types.ListToolsResult:
        tools = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema}
            for tool in toolbox.tools
        ]
        return types.ListToolsResult.model_validate({"tools": tools})

    async def call_tool(name: str, arguments: dict[str, Any] | None) -> types.CallToolResult:
        result: dict[str, Any]
        try:
            text, data = await toolbox.call(name, arguments or {})
            result = {"structuredContent": data}
        except SqldojoError as error:
            text, result = str(error), {"isError": True}
        return types.CallToolResult.model_validate(result | {"content": [{"type": "text", "text": text}]})

    make: Any = Server
    identity = {"name": "sqldojo", "version": __version__, "instructions": _INSTRUCTIONS}
    # SDK 1, which openenv requires, takes handlers through decorators. SDK 2 takes them as arguments.
    if hasattr(Server, "list_tools"):
        server = make(**identity)
        server.list_tools()(list_tools)
        server.call_tool(validate_input=False)(call_tool)
        return server
    return make(
        **identity,
        on_list_tools=lambda context, request: list_tools(),
        on_call_tool=lambda context, request: call_tool(request.name, request.arguments),
    )
