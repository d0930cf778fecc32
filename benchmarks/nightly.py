"""Times `nightly` and `adapters`, on a day of 50 missions with one bundle, and on ten times each.

Training and the gate are left out, since their time is set by their own settings and not by the log.
"""

import asyncio
import contextlib
import os
import shutil
import sys
from pathlib import Path

from stopwatch import process_ms, report
from workloads import SCALES

from shadowhound.adapters import bundles
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.rooms import errands, furnished_room
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.writer import LogWriter
from shadowhound_cli.bench.missions import quieten
from shadowhound_cli.stack import Stack

SHADOWHOUND = str(Path(sys.executable).with_name("shadowhound"))
ROOMS, WALKS_IN_EACH, ORDERS_IN_EACH = 2, 5, 20
MODEL, LORA_BYTES = "small-model", 10_000_000  # as for SmolLM2-135M


def log_missions(folder, scale):
    quieten()
    with LogWriter(folder / "replay") as writer:
        for room in map(furnished_room, range(ROOMS * scale)):
            with contextlib.closing(Simulation(PlanarEngine(room))) as robot:
                for x, y in errands(room, WALKS_IN_EACH):
                    robot.skill("nav.goto", x=x, y=y)
                for number in range(ORDERS_IN_EACH):
                    robot.do(f"turn {'left' if number % 2 else 'right'} {10 + number} degrees")
                writer.append(map(Entry.of, robot.records))
    return robot.records[0].robot_id


def keep_bundle(folder, robot, version):
    """One with a LoRA's bulk, as if a night had staged it."""
    bundle, key = folder / "adapters" / str(version), signing_key(folder)
    config, weights = bundles.FILES["language"]
    files = {bundles.GATE: b"{}", bundles.DATA: b"{}", config: b"{}", weights: os.urandom(LORA_BYTES)}
    for path, content in files.items():
        (bundle / path).parent.mkdir(parents=True, exist_ok=True)
        (bundle / path).write_bytes(content)
    manifest = bundles.Manifest(
        version=version,
        robot=robot,
        night="20270101_030000",
        signer=public_key(key),
        base_model=MODEL,
        source=bundles.Source(domain="sim", missions=1, through_ns=0),
        learned={"language": version},
        files={path: bundles.Digest.of(bundle / path) for path in files},
    )
    bundles.sign(bundle, manifest, key)


async def at_scale(folder, scale):
    robot = await asyncio.to_thread(log_missions, folder, scale)
    for version in range(1, scale + 1):
        keep_bundle(folder, robot, version)
    with Stack.private(folder, robot_id=robot, local_model=MODEL) as stack:
        stack.start("brainstem", "logger")
        await stack.ready()

        def time(line, count=1):
            return {line: process_ms([SHADOWHOUND, *line.split()], stack.environment, count)}

        figures = time("adapters list", 3) | time("adapters show", 3) | time("adapters rollback --to 0")
        figures |= time("nightly key", 3) | time("nightly sync") | time("nightly curate")
        shutil.rmtree(folder / "nightly/nights")
        stack.environment["SHADOWHOUND_LEAST_MISSIONS"] = "1000"
        return figures | {"nightly, with too little to learn": time("nightly")["nightly"]}


async def measure(folder):
    return {f"{name}_ms": await at_scale(folder / name, scale) for name, scale in SCALES.items()}


if __name__ == "__main__":
    report(measure)
