"""Servers that do nothing, whose round trips are the floor under ours: bare_servers.py KIND [HOST:PORT]

Each imports only its own library, so that its start is a floor too.
"""

import asyncio
import sys


async def serve_grpc(address):
    import grpc

    async def echo(request, call):
        return request

    server = grpc.aio.server()
    methods = {"Echo": grpc.unary_unary_rpc_method_handler(echo)}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("Bare", methods)])
    server.add_insecure_port(address)
    await server.start()
    print("ready", flush=True)
    await server.wait_for_termination()


async def serve_http(address):
    from aiohttp import web

    async def empty(request):
        return web.json_response({})

    host, _, port = address.partition(":")
    await asyncio.get_running_loop().create_server(web.Server(empty, access_log=None), host, int(port))
    print("ready", flush=True)
    await asyncio.Event().wait()


async def serve_mcp():
    from mcp import types
    from mcp.server import Server
    from mcp.server.stdio import stdio_server

    async def list_tools(call, params):
        return types.ListToolsResult(tools=[types.Tool(name="nothing", input_schema={"type": "object"})])

    async def call_tool(call, params):
        return types.CallToolResult(content=[])

    server = Server("bare", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run({"grpc": serve_grpc, "http": serve_http, "mcp": serve_mcp}[sys.argv[1]](*sys.argv[2:]))
