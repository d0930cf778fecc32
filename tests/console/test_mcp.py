"""`shadowhound mcp`, called by the official SDK's client."""

import asyncio
import json
import signal
import sys

import mcp
import pytest

from shadowhound_console.mcp_server import Tools
from tests.console.conftest import is_idle, is_moving
from tests.stacks import shadowhound
from tests.waiting import status_when

SPIN = {"yaw": 0.3, "duration": 60}


def agent_for(stack, **options):
    arguments = ["-m", "shadowhound_cli", "mcp"]
    command = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=stack.environment)
    return mcp.Client(command, **options)


async def test_an_agent_gets_a_models_skills_under_the_same_checks(stack, web):
    async with agent_for(stack) as agent, stack.client() as client:
        tools = {tool.name: tool for tool in (await agent.list_tools()).tools}
        assert {"status", "camera", "estop", "nav_walk", "nav_stop"} <= tools.keys()
        assert not {"memory_forget", "body_front_flip", "release"} & tools.keys()
        assert tools["nav_rotate"].input_schema["required"] == ["degrees"]

        async def refusal(name, /, **arguments):
            result = await agent.call_tool(name, arguments)
            assert result.is_error
            return result.structured_content["message"]

        assert "forward_m" in await refusal("nav_walk", forward_m=500)
        assert "over the limit" in await refusal("nav_move", x=3, duration=1)
        assert "no skill" in await refusal("memory_forget", name="stairs")
        assert "no camera" in await refusal("camera")

        marked = await agent.call_tool("memory_mark_place", {"name": "desk"})
        assert not marked.is_error
        status = json.loads((await agent.call_tool("status")).content[0].text)
        assert (status["ready"], "desk" in [place["name"] for place in status["places"]]) == (True, True)

        spin = asyncio.create_task(agent.call_tool("nav_move", SPIN))
        await status_when(client, lambda status: status.body.command.wz > 0)
        assert "is running" in await refusal("util_wait", seconds=1)
        assert not (await agent.call_tool("nav_stop")).is_error
        assert (await spin).structured_content["reason"] == "stopped"

        spin = asyncio.create_task(agent.call_tool("nav_move", SPIN))
        await status_when(client, lambda status: status.body.command.wz > 0)
        spin.cancel()
        async for event in client.watch_missions():
            if event.HasField("result"):
                break
        assert event.result.reason == "stopped"

        assert not (await agent.call_tool("estop")).is_error
        assert "latched" in await refusal("nav_rotate", degrees=10)


async def test_a_stop_that_overtakes_a_call_keeps_it_from_starting(stack, web, monkeypatch):
    async with stack.client() as client:
        tools, skills = Tools(client), client.skills

        def call(name, **arguments):
            return tools.call(None, mcp.types.CallToolRequestParams(name=name, arguments=arguments))

        async def overtaken(**options):
            assert not (await call("nav_stop")).is_error
            return await skills(**options)

        monkeypatch.setattr(client, "skills", overtaken)
        result = await call("util_wait", seconds=0.1)
    assert "a stop overtook" in result.structured_content["message"]


@pytest.mark.parametrize("ending", ["closes the pipe", "terminates it"])
def test_an_agent_that_goes_leaves_no_robot_walking(stack, web, ending):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "x", "version": "1"}}
    with shadowhound("mcp", stack=stack) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=hello)
        assert "tools" in json.loads(server.stdout.readline())["result"]["capabilities"]
        send(method="notifications/initialized")
        send(id=2, method="tools/call", params={"name": "nav_move", "arguments": SPIN})
        mission_id = web.until("/api/status", is_moving)["mission_id"]
        server.stdin.close() if ending == "closes the pipe" else server.send_signal(signal.SIGTERM)
        assert server.wait() == 0
    web.until("/api/status", is_idle)
    replay = web.until(
        f"/api/missions/{mission_id}", lambda reply: reply.get("mission", {}).get("mission_result")
    )
    assert replay["mission"]["mission_result"]["reason"] == "stopped"
