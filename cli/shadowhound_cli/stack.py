"""The services as child processes on this machine: for `up`, `demo`, benchmarks and tests."""

import asyncio
import contextlib
import os
import socket
import subprocess
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from shadowhound.client import Client, Unreachable
from shadowhound.environment import ENV_FILE, PREFIX
from shadowhound.errors import UserError
from shadowhound.rpc.address import split_address, to_call
from shadowhound.rpc.channels import open_channel
from shadowhound.rpc.health import is_serving
from shadowhound.settings import Settings, load_settings
from shadowhound.v1.brainstem_pb2 import Status

SIMULATED = ("brainstem", "avatar", "cortex", "logger")
POLL_S = 0.05


def free_address() -> str:
    """A connection leaves the port in TIME_WAIT: a server can have it, and nobody is given it meanwhile."""
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        listener.accept()[0].close()
        return f"127.0.0.1:{listener.getsockname()[1]}"


class Stack:
    """`overrides` are settings by field name, which the children get in place of the user's."""

    def __init__(self, overrides: Mapping[str, object] = {}, logs: Path | None = None) -> None:
        shared = {name: value for name, value in overrides.items() if name in Settings.model_fields}
        self.settings = load_settings(Settings, ENV_FILE, **shared)
        variables = Settings.variables()
        self.environment = os.environ | {
            variables.get(name, name if name.isupper() else PREFIX + name.upper()): str(value)
            for name, value in overrides.items()
        }
        self._logs = logs
        self.processes: dict[str, subprocess.Popen[bytes]] = {}

    @classmethod
    def private(cls, folder: Path, **overrides: object) -> "Stack":
        """A simulated robot on free ports with its data in `folder`, whatever `.env` says."""
        names = ("brainstem_address", "cortex_addresses", "body_address", "logger_address")
        fixed = {"data_dir": folder, "robot_type_given": "mock", "mock_robot": True, "memory": False}
        fixed["certs_dir"] = "none"
        fixed["web_host"], fixed["web_port"] = split_address(free_address())
        return cls({name: free_address() for name in names} | fixed | overrides, logs=folder)

    def __enter__(self) -> "Stack":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        # The brainstem goes first, while it still has a body to stop and a logger to take its last records.
        self.stop("brainstem")
        self.stop(*self.processes)

    def address(self, name: str) -> str:
        settings = self.settings
        if name == "cortex":
            return settings.cortex_addresses[0]
        address: str = getattr(
            settings, "body_address" if name in ("avatar", "bridge") else f"{name}_address"
        )
        return address

    def client(self) -> Client:
        return Client(settings=self.settings)

    def start(self, *names: str, **environment: str) -> None:
        for name in names:
            command = [sys.executable, "-m", "shadowhound_cli", "serve", name, "--supervised"]
            with self.log_file(name).open("ab") if self._logs else contextlib.nullcontext() as errors:
                self.processes[name] = subprocess.Popen(
                    [*command, "--listen", self.address(name)],
                    stdin=subprocess.PIPE,
                    stderr=errors,
                    env=self.environment | environment,
                    start_new_session=True,  # so that Ctrl-C reaches only us, and they end in order
                )

    def stop(self, *names: str) -> None:
        ending = [self.processes.pop(name) for name in names if name in self.processes]
        for process in ending:
            process.terminate()
        for process in ending:
            try:
                process.communicate(timeout=5 * self.settings.budgets.rpc.shutdown_grace_s)
            except subprocess.TimeoutExpired:
                process.kill()
                process.communicate()

    def log_file(self, name: str) -> Path:
        assert self._logs
        return self._logs / f"{name}.log"

    def ended(self) -> list[str]:
        return [name for name, process in self.processes.items() if process.poll() is not None]

    async def ready(self) -> None:
        """Until every service answers, and the brainstem has found the others."""
        seconds = self.settings.budgets.rpc.start_timeout_s
        waiting = asyncio.create_task(self._all_answer(list(self.processes)))
        give_up_at = asyncio.get_running_loop().time() + seconds
        try:
            while not (await asyncio.wait([waiting], timeout=POLL_S))[0]:
                for name in self.ended():
                    raise UserError(f"the {name} did not start{self._last_words(name)}")
                if asyncio.get_running_loop().time() > give_up_at:
                    raise UserError(f"the services were not ready after {seconds:g} s")
            waiting.result()
        finally:
            waiting.cancel()

    async def answers(self, name: str) -> bool:
        """Whether something is serving at a service's address, be it ours or not."""
        if name != "console":
            async with open_channel(self.address(name), self.settings) as channel:
                return await is_serving(channel, self.settings.budgets.rpc.call_timeout_s)
        try:
            _, writer = await asyncio.open_connection(*split_address(to_call(self.address(name))))
        except OSError:
            return False
        writer.close()
        return True

    async def _all_answer(self, names: Iterable[str]) -> None:
        for name in names:  # on a new channel each time, since a waiting one backs off
            while not await self.answers(name):
                await asyncio.sleep(POLL_S)
        async with self.client() as client:
            while "brainstem" in self.processes:
                with contextlib.suppress(Unreachable):
                    if self._has_found_the_others(await client.status()):
                        return
                await asyncio.sleep(POLL_S)

    def _has_found_the_others(self, status: Status) -> bool:
        found = {
            "avatar": status.body.HasField("odometry_age") and status.body.HasField("scan_age"),
            "bridge": status.body.connected,  # the robot behind it may be off
            "cortex": any(cortex.up for cortex in status.cortexes),
        }
        return all(found.get(name, True) for name in self.processes)

    def _last_words(self, name: str) -> str:
        lines = self.log_file(name).read_text(errors="replace").splitlines() if self._logs else []
        return f": {lines[-1].removeprefix('error: ')}" if lines else ""
