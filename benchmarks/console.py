"""Times the console and MCP on a simulated robot, with the shipped budgets."""

import asyncio
import contextlib
import sys
import time
from functools import partial

import aiohttp
import mcp
import psutil
import workloads
from stopwatch import BARE_SERVERS, bare_server, call_ms, in_ms, megabytes, report

from shadowhound_cli.stack import SIMULATED

TOKEN = "only-for-this-benchmark"
STATUS_HZ = 2  # as in main.js
WATCHED_S = 5


def browser(address):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    return aiohttp.ClientSession(f"http://{address}", headers=headers, raise_for_status=True)


async def fetch(web, path, post=None):
    async with web.request("GET" if post is None else "POST", path, json=post) as reply:
        return await reply.json()


@contextlib.asynccontextmanager
async def agent_of(arguments, environment=None):
    """Yields an MCP client, and the ms from the server's launch to its list of tools."""
    began = time.perf_counter()
    server = mcp.StdioServerParameters(command=sys.executable, args=arguments, env=environment)
    async with mcp.Client(server) as agent:
        await agent.list_tools()
        yield agent, round(1000 * (time.perf_counter() - began))


async def floors():
    with bare_server("http") as (address, seconds):
        async with browser(address) as web:
            figures = {"http_round_trip": await call_ms(partial(fetch, web, "/"))}
    figures["http_server_start"] = round(1000 * seconds)
    async with agent_of([BARE_SERVERS, "mcp"]) as (agent, figures["mcp_start"]):
        return figures | {"mcp_round_trip": await call_ms(partial(agent.call_tool, "nothing"))}


async def keep_a_page_open(stack, scene_times):
    """Asks for what a page does, as often as it does."""
    rates = stack.settings.budgets.console

    async def poll(path, hz, times):
        while True:
            times.append(time.perf_counter())
            await asyncio.gather(asyncio.sleep(1 / hz), fetch(web, path))

    async def listen():
        async for _ in events:
            pass

    async with browser(stack.address("console")) as web, web.ws_connect("/api/socket") as events:
        await asyncio.gather(
            listen(),
            poll("/api/scene", rates.refresh_hz, scene_times),
            poll("/api/camera", rates.camera_hz, []),
            poll("/api/status", STATUS_HZ, []),
        )


async def cost_of_the_pages(stack, pages, scene_times):
    services = {name: psutil.Process(stack.processes[name].pid) for name in ("console", "brainstem")}

    def cpu_seconds():
        return {name: sum(service.cpu_times()[:2]) for name, service in services.items()}

    before, scenes = cpu_seconds(), len(scene_times)
    await asyncio.sleep(WATCHED_S)
    cores = {
        f"{name}_cores": round((used - before[name]) / WATCHED_S, 3) for name, used in cpu_seconds().items()
    }
    return cores | {"pages": pages, "refresh_hz": round((len(scene_times) - scenes) / pages / WATCHED_S, 1)}


async def hand_driving_ends(web, robot, ending):
    """Seconds from the driver's last act until the brainstem reports a zero command."""
    async with web.ws_connect("/api/socket") as link:
        for _ in range(4):
            await asyncio.sleep(0.1)
            seen = (await fetch(web, "/api/scene"))["stamp_ns"]
            await link.send_json({"type": "hold", "press": 1, "velocity": [0, 0, 0.5], "seen": seen})
        if ending != "silence":
            await asyncio.sleep(0.05)
        assert (await robot.status()).body.command.wz > 0, "the robot was not being driven"
        began = time.perf_counter()
        if ending == "let_go":
            await link.send_json({"type": "let_go"})
        elif ending == "closed":
            await link.close()
        while (await robot.status()).body.command.wz:
            await asyncio.sleep(0.005)
        return time.perf_counter() - began


async def click_to_route(web, scale):
    """Seconds from a click in the hall's corner until the scene has a route there."""
    corner = workloads.half_width(scale) - 0.8
    async with web.ws_connect("/api/socket") as link:
        seen, began = (await fetch(web, "/api/scene"))["stamp_ns"], time.perf_counter()
        await link.send_json({"type": "go", "x": corner, "y": corner, "seen": seen})
        while not (await fetch(web, "/api/scene"))["route"]:
            await asyncio.sleep(0.01)
        seconds = time.perf_counter() - began
    await fetch(web, "/api/stop", {})
    await asyncio.sleep(0.5)  # for the route to leave the scene
    return seconds


async def through_http(web, robot, scale, long_mission):
    async def mission():
        assert (await fetch(web, "/api/mission", {"command": workloads.instant_order(scale)}))["success"]

    figures = {
        "stop": await call_ms(partial(fetch, web, "/api/stop", {})),
        "status": await call_ms(partial(fetch, web, "/api/status")),
        "scene": await call_ms(partial(fetch, web, "/api/scene")),
        "history": await call_ms(partial(fetch, web, "/api/missions"), 5),
        "history_search": await call_ms(partial(fetch, web, "/api/missions?search=nothing"), 5),
        "replay": await call_ms(partial(fetch, web, f"/api/missions/{long_mission}"), 5),
        "mission": await call_ms(mission),
    }
    for ending in ("let_go", "closed", "silence"):
        figures[f"zero_after_{ending}"] = in_ms(
            [await hand_driving_ends(web, robot, ending) for _ in range(5)]
        )
    return figures | {"click_to_route": in_ms([await click_to_route(web, scale) for _ in range(3)])}


async def through_mcp(stack):
    async def tool(name, /, **arguments):
        result = await agent.call_tool(name, arguments)
        assert not result.is_error, result.content

    async with agent_of(["-m", "shadowhound_cli", "mcp"], stack.environment) as (agent, start):
        return {
            "start": start,
            "stop": await call_ms(partial(tool, "nav_stop")),
            "status": await call_ms(partial(tool, "status")),
            "skill": await call_ms(partial(tool, "util_report", text="hello")),
            "mark_place": await call_ms(partial(tool, "memory_mark_place", name="here")),
        }


async def at_scale(folder, scale):
    """Everything is timed with `scale` pages open."""
    long_mission, seconds = await asyncio.to_thread(workloads.log_history, folder, scale)
    with workloads.robot_in_a_hall(folder, scale, web_token=TOKEN) as stack:
        stack.start(*SIMULATED, "console")
        await stack.ready()
        async with stack.client() as robot, browser(stack.address("console")) as web:
            await workloads.mark_places(robot, scale)
            scene_times = []
            pages = asyncio.gather(*(keep_a_page_open(stack, scene_times) for _ in range(scale)))
            figures = {
                "replayed_mission_s": round(seconds),
                "open_pages": await cost_of_the_pages(stack, scale, scene_times),
                "http_ms": await through_http(web, robot, scale, long_mission),
                "mcp_ms": await through_mcp(stack),
                "console_mb": megabytes(psutil.Process(stack.processes["console"].pid)),
            }
            pages.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await pages  # which raises if one of them failed
    return figures


async def measure(folder):
    figures = {"floor_ms": await floors()}
    return figures | {size: await at_scale(folder / size, scale) for size, scale in workloads.SCALES.items()}


if __name__ == "__main__":
    report(measure)
