"""The demo's machines, each with a data directory of its own, and the order of events."""

import asyncio
import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.adapters.kinds import Navigation
from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError
from shadowhound.settings import Settings, load_settings
from shadowhound_cli.known_settings import known_variables
from shadowhound_cli.narrator import say
from shadowhound_cli.nightly_demo import scores, spark
from shadowhound_cli.nightly_demo.day import Played, play, until, warm_up
from shadowhound_cli.nightly_demo.script import SCRIPT, Script, Sitting, load_script
from shadowhound_cli.stack import Stack
from shadowhound_nightly.night import Night, Work
from shadowhound_nightly.orders import refusal_set, wording
from shadowhound_nightly.results import Curated
from shadowhound_nightly.robots import Robot

ROBOT, SMALL_MODEL = "demo", "HuggingFaceTB/SmolLM2-135M-Instruct"


def run_demo(script: Path | None) -> dict[str, Any]:
    began, played = time.monotonic(), load_script(script or SCRIPT)
    data_dir = load_settings(Settings, robot_type_given="mock", mock_robot=True).data_dir
    (folder := data_dir / "nightly-demo" / time.strftime("%Y%m%d_%H%M%S")).mkdir(parents=True)
    # From here on nothing is read of the user's settings, so both days run on the shipped defaults.
    os.chdir(folder)
    for name in [name for name in os.environ if name.upper() in known_variables()]:
        del os.environ[name]
    configure_diagnostics("demo", load_settings(Settings, log_level="error"))
    with contextlib.ExitStack() as machines:
        figures = asyncio.run(_Demo(played, folder, machines).run())
    return figures | {"seconds": round(time.monotonic() - began)}


class _Demo:
    def __init__(self, script: Script, folder: Path, machines: contextlib.ExitStack) -> None:
        self._script, self._folder, self._machines = script, folder, machines
        self._spark, self._tower = self._machine("spark"), self._machine("tower")
        self._key = public_key(signing_key(self._spark.settings.data_dir))

    async def run(self) -> dict[str, Any]:
        script = self._script
        work, exam = script.sittings(script.work), script.sittings(script.exam)
        say(
            "day one",
            f"the robot works with the Spark, while its twin sits the exam without. {self._folder}",
            "bold",
        )
        (robot, on_board), (twin, twins_cortex) = self._robot("thor", self._spark), self._robot("twin", None)
        _, before = await asyncio.gather(
            self._work(robot, work), self._exam("before", twin, twins_cortex, exam)
        )
        twin.close()
        twins_cortex.close()

        on_board.start("cortex")
        night = await self._night(robot)
        self._check_unseen(exam, night)
        outcome = night.outcome()
        await until(
            robot, "the bundle to be activated", lambda s: s.adapters.active == (outcome.version or 0)
        )

        say("day two", "the robot sits the same exam, without the Spark", "bold")
        after = await self._exam("after", robot, on_board, exam)
        robot.close()
        bundle = Robot(self._spark.settings.data_dir, ROBOT).incumbent("sim")
        return {
            "before": scores.day(before),
            "after": scores.day(after),
            "shipped": outcome.shipped,
            "quicker": scores.walks_quicker(before, after),
            "quicker_in_lockstep": scores.in_lockstep(script, bundle.navigation if bundle else Navigation()),
            "report": str(Night.all(self._spark.settings.data_dir)[0].report),
        }

    def _machine(self, name: str, **settings: object) -> Stack:
        (self._folder / name).mkdir(exist_ok=True)
        return self._machines.enter_context(Stack.private(self._folder / name, robot_id=ROBOT, **settings))

    def _robot(self, name: str, big: Stack | None) -> tuple[Stack, Stack]:
        """Its brainstem and logger, and its on-board cortex."""
        shared = {"local_model": SMALL_MODEL, "nightly_keys": self._key}
        on_board = self._machine(name, AGENT_BACKEND="local", **shared)
        cortexes = ",".join(stack.address("cortex") for stack in (big, on_board) if stack)
        return self._machine(name, cortex_addresses=cortexes, **shared), on_board

    async def _work(self, robot: Stack, sittings: Sequence[Sitting]) -> None:
        shift = self._script.work
        async with spark.big_model(sittings[-1].orders, shift.spark_mistakes, shift.seed) as url:
            self._spark.start("cortex", OPENAI_BASE_URL=url, OPENAI_MODEL=spark.MODEL)
            robot.start("brainstem", "logger")
            await asyncio.gather(self._spark.ready(), robot.ready())
            await until(robot, "the Spark", lambda status: status.cortexes[0].up)
            await play("work", robot, sittings, self._script.conditions, confirm=True)
            await until(robot, "the log to be written", lambda status: not status.log.pending)
            await asyncio.to_thread(self._spark.stop, "cortex")

    async def _exam(
        self, name: str, robot: Stack, on_board: Stack, sittings: Sequence[Sitting]
    ) -> list[Played]:
        if not robot.processes:
            on_board.start("cortex")
            robot.start("brainstem", "logger")
        await asyncio.gather(on_board.ready(), robot.ready())
        await warm_up(robot)
        return await play(name, robot, sittings, self._script.conditions)

    async def _night(self, robot: Stack) -> Work:
        self._tower.start("avatar")
        addresses = {"sync_from": robot.address("logger"), "deploy_to": robot.address("brainstem")}
        settings = addresses | self._script.night | {"tower_address": self._tower.address("avatar")}
        environment = self._machine("spark", local_model=SMALL_MODEL, **settings).environment
        await self._tower.ready()
        process = subprocess.Popen([sys.executable, "-m", "shadowhound_cli", "nightly"], env=environment)  # noqa: ASYNC220
        self._machines.callback(process.terminate)
        if await asyncio.to_thread(process.wait):
            raise UserError("the night failed")
        self._tower.close()
        return Night.all(self._spark.settings.data_dir)[0].work(ROBOT)

    def _check_unseen(self, exam: Sequence[Sitting], night: Work) -> None:
        trained, held_out = night.trained("language"), night.need("curate", Curated).held_out.pairs
        seen = [*refusal_set(), *(pair.text for pair in (*held_out, *(trained.pairs if trained else ())))]
        if leaked := {*map(wording, seen)} & {wording(order.text) for order in exam[-1].orders}:
            raise UserError(f"the night has seen sentences of the exam: {'; '.join(sorted(leaked))}")
