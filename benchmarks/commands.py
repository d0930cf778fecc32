"""Times start-up, the command line, gRPC and the Python client, and weighs each service.

The robot is simulated and the budgets are the shipped ones. `memory` needs the cortex extra.
"""

import asyncio
import shlex
import sys
import time
from pathlib import Path

import grpc
import workloads
from stopwatch import bare_server, call_ms, in_ms, megabytes, process_ms, report, until_ready

from shadowhound.rpc.channels import open_channel
from shadowhound.v1 import brainstem_pb2, memory_pb2
from shadowhound.v1.brainstem_pb2_grpc import BrainstemStub
from shadowhound.v1.memory_pb2_grpc import MemoryStub

SHADOWHOUND = str(Path(sys.executable).with_name("shadowhound"))
STARTS = 3
BARE_PYTHONS = {
    "python": "pass",
    "python_with_grpc_and_stubs": "import grpc, shadowhound.v1.brainstem_pb2_grpc",
    "python_with_numba": "import numba",
}


def command_ms(stack, line, count=3):
    return process_ms([SHADOWHOUND, *shlex.split(line)], stack.environment, count)


async def floors():
    figures = {name: process_ms([sys.executable, "-c", code], count=5) for name, code in BARE_PYTHONS.items()}
    with bare_server("grpc") as (address, seconds):
        async with grpc.aio.insecure_channel(address, [("grpc.enable_http_proxy", 0)]) as channel:
            echo = channel.unary_unary("/Bare/Echo")
            figures["grpc_round_trip"] = await call_ms(lambda: echo(b""))
    return figures | {"grpc_server_start": round(1000 * seconds)}


async def starts(folder):
    """`up` starts the services together. Then each is started alone, after those that it needs."""
    stack, times = workloads.robot_in_a_hall(folder, scale=1), []
    for _ in range(STARTS):
        with until_ready([SHADOWHOUND, "up"], stack.environment) as (_, seconds):
            times.append(seconds)
    figures = {"up": round(in_ms(times))}
    with stack:
        for name in ("logger", "cortex", "avatar", "brainstem", "console"):
            began = time.perf_counter()
            stack.start(name)
            await stack.ready()
            figures[name] = round(1000 * (time.perf_counter() - began))
    return figures


def command_line(stack, scale):
    order = workloads.walk_order(scale)
    lines = {
        "--help": "--help",
        "stop": "stop",
        "status": "status",
        "skills": "skills",
        "plan": f"plan {order}",
        "plan --local": f"plan --local {order}",
        "do": f"do {shlex.quote(workloads.instant_order(scale))}",
        "skill memory.mark_place": "skill memory.mark_place name=here",
    }
    return {name: command_ms(stack, line) for name, line in lines.items()}


async def python_client(robot, scale):
    async def mission():
        assert (await robot.do(workloads.instant_order(scale))).success

    calls = {
        "stop": robot.stop,
        "status": robot.status,
        "scene": robot.scene,
        "skills": robot.skills,
        "plan": lambda: robot.plan(workloads.walk_order(scale)),
        "do": mission,
        "mark_place": lambda: robot.skill("memory.mark_place", name="here"),
        "metrics": robot.metrics,
    }
    return {name: await call_ms(call) for name, call in calls.items()}


async def generated_stubs(stack, scale):
    order = brainstem_pb2.ProposeRequest(text=workloads.walk_order(scale))
    async with open_channel(stack.address("brainstem"), stack.settings) as channel:
        stub = BrainstemStub(channel)
        return {
            "Stop": await call_ms(lambda: stub.Stop(brainstem_pb2.StopRequest())),
            "GetStatus": await call_ms(lambda: stub.GetStatus(brainstem_pb2.StatusRequest())),
            "Propose": await call_ms(lambda: stub.Propose(order)),
        }


async def on_the_robot(folder, scale):
    stack = workloads.robot_in_a_hall(folder, scale)
    with until_ready([SHADOWHOUND, "up"], stack.environment) as (supervisor, _):
        async with stack.client() as robot:
            await workloads.mark_places(robot, scale)
            figures = {
                "command_line_ms": command_line(stack, scale),
                "python_ms": await python_client(robot, scale),
                "grpc_ms": await generated_stubs(stack, scale),
            }
            await robot.do("turn left 90 degrees")  # so that navigation's memory is in use
        services = {
            child.cmdline()[child.cmdline().index("serve") + 1]: child for child in supervisor.children()
        }
        return figures | {"mb": {name: megabytes(service) for name, service in services.items()}}


async def on_a_log(folder, scale):
    await asyncio.to_thread(workloads.log_searches, folder, scale)
    figures = {"mb": sum(path.stat().st_size for path in folder.rglob("*.wal")) // 10**6}
    with workloads.robot_in_a_hall(folder, scale) as stack:
        figures |= {name: command_ms(stack, f"log {name}") for name in ("list", "stats", "verify")}
        figures["show"] = command_ms(stack, "log show", count=1)
        for kind in ("jsonl", "parquet", "mcap"):
            figures[f"export {kind}"] = command_ms(stack, f"log export '{folder}/log.{kind}'", count=1)
        stack.start("logger")
        await stack.ready()
        return figures | {"sync": command_ms(stack, "sync", count=1)}


async def on_memory(folder):
    """One cortex serves both sizes, since its embedding model is slow to load."""
    query = memory_pb2.SearchMemoriesRequest(query="where is box 7")
    with workloads.robot_in_a_hall(folder, scale=1, memory=True) as stack:
        stack.start("cortex")
        await stack.ready()
        figures = {"first_command": command_ms(stack, "memory search box", count=1)}
        for size, scale in workloads.SCALES.items():
            (folder / "facts.txt").write_text("\n".join(workloads.facts(scale)))
            command_ms(stack, "memory forget --all --yes", count=1)
            figures[size] = {
                "add --file": command_ms(stack, f"memory add --file '{folder}/facts.txt'", count=1),
                "search": command_ms(stack, f"memory search {query.query}"),
                "list": command_ms(stack, "memory list"),
            }
            async with open_channel(stack.address("cortex"), stack.settings) as channel:
                figures[size]["grpc Search"] = await call_ms(lambda: MemoryStub(channel).Search(query))
    return figures


async def measure(folder):
    figures = {"floor_ms": await floors(), "start_ms": await starts(folder / "starts")}
    for size, scale in workloads.SCALES.items():
        figures[size] = await on_the_robot(folder / size, scale)
        figures[size]["log_ms"] = await on_a_log(folder / f"{size}_log", scale)
    return figures | {"memory_ms": await on_memory(folder / "memory")}


if __name__ == "__main__":
    report(measure)
