"""`shadowhound demo`."""

import asyncio
import importlib
import sys
import tempfile
from pathlib import Path

import click

from shadowhound.settings import Settings, load_settings
from shadowhound.trajectory import Log
from shadowhound_cli.narrator import say
from shadowhound_cli.session import Session
from shadowhound_cli.stack import SIMULATED, Stack

ORDER = "find the red ball"


@click.command()
def command() -> None:
    """Start the services with a simulated robot, find a red ball in a furnished room, and shut down."""
    data_dir = load_settings(Settings, robot_type_given="mock", mock_robot=True).data_dir
    with (
        tempfile.TemporaryDirectory(prefix="shadowhound-demo-") as scratch,
        Stack.private(Path(scratch), robot_id="demo", scene="living_room", USE_PLANNING_AGENT=False) as stack,
    ):
        say("starting", f"{', '.join(SIMULATED)}; the first start compiles the navigator", "bold")
        stack.start("brainstem", "avatar", "cortex")
        # Only the log is kept, so that the demo neither reads nor changes a real robot's places or latch.
        stack.start("logger", SHADOWHOUND_DATA_DIR=str(data_dir))
        status, mission_id = asyncio.run(_run(stack))
    if mission_id:
        from shadowhound.trajectory.picture import draw_mission

        log, picture = Log(data_dir), data_dir / "demo.png"
        draw_mission(log, log.mission(mission_id), picture)
        say("picture", str(picture), "bold")
        say("log", f"{data_dir / 'replay'}; read it with `shadowhound log show`", "bold")
    sys.exit(status)


async def _run(stack: Stack) -> tuple[int, str]:
    await stack.ready()
    # Matplotlib's first import is slow, and the robot's walk is a good time for it.
    loading = asyncio.create_task(
        asyncio.to_thread(importlib.import_module, "shadowhound.trajectory.picture")
    )
    async with stack.client() as client:
        session = Session(client, as_json=False)
        status = await session.interruptibly(session.run(ORDER, yes=True))
    await loading
    return status, session.mission_id
