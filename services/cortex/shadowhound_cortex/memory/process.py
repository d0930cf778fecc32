"""The cortex's side of the memory process: running it, recalling from it, and passing calls on to it."""

import asyncio
import contextlib
import json
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import grpc
import structlog

from shadowhound.errors import UserError, missing_extra
from shadowhound.rpc.channels import open_channel
from shadowhound.v1 import memory_pb2_grpc
from shadowhound.v1.memory_pb2 import SearchMemoriesRequest
from shadowhound_cortex.settings import CortexSettings

log = structlog.get_logger()


def why_no_memory(settings: CortexSettings) -> str | None:
    if not settings.memory:
        return "memory is off: remove SHADOWHOUND_MEMORY=false to use it"
    needed = ["chromadb", *(["sentence_transformers"] if settings.embeds_locally else [])]
    return None if all(map(find_spec, needed)) else str(missing_extra("memory", "cortex"))


class MemoryProcess:
    """Started at its first use, and again whenever it ends."""

    def __init__(self, settings: CortexSettings) -> None:
        self._settings = settings
        self._problem = why_no_memory(settings)
        self._stub: Any = None
        self._started = asyncio.Event()  # either the stub or the problem is now set
        self._supervising: asyncio.Task[None] | None = None
        self._probing: asyncio.Task[None] | None = None
        if self._problem:
            self._started.set()
            log.info(self._problem)

    def start(self) -> None:
        if not (self._supervising or self._problem):
            self._supervising = asyncio.create_task(self._supervise())
            self._probing = asyncio.create_task(self._probe("the charger"))

    async def close(self) -> None:
        tasks = [task for task in (self._probing, self._supervising) if task]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def stub(self) -> Any:
        self.start()
        await self._started.wait()
        if not self._stub:
            raise UserError(self._problem)
        return self._stub

    async def recall(self, topic: str) -> list[str]:
        """Never fails. After one late answer it does not ask again until memory has proved to be back."""
        if not (self._stub and self._probing and self._probing.done()):
            return []
        budgets = self._settings.budgets.memory
        timeout = (
            budgets.recall_timeout_s if self._settings.embeds_locally else budgets.cloud_recall_timeout_s
        )
        try:
            reply = await self._stub.Search(SearchMemoriesRequest(query=topic, at_once=True), timeout=timeout)
        except grpc.aio.AioRpcError as error:
            log.warning("planning without memories", why=error.details())
            if self._probing.done():
                self._probing = asyncio.create_task(self._probe(topic))
            return []
        return [memory.text for memory in reply.memories]

    async def _probe(self, topic: str) -> None:
        while True:
            try:
                await (await self.stub()).Search(SearchMemoriesRequest(query=topic, at_once=True))
                return
            except (grpc.aio.AioRpcError, UserError):
                await asyncio.sleep(self._settings.budgets.deliberation.probe_interval_s)

    async def _supervise(self) -> None:
        settings = self._settings
        model = settings.local_embeddings_model if settings.embeds_locally else settings.embeddings_model
        where = "this machine" if settings.embeds_locally else settings.embeddings_base_url
        log.info("memory embeds with", model=model, at=where, because=settings.embeddings_reason)
        if settings.backend == "openai" and settings.openai_api_key and not settings.chat_key:
            log.info("OPENAI_API_KEY goes to the embeddings only, not to the chat server")
        while True:
            try:
                problem = await self._run()
            except OSError as error:
                problem = f"the memory process cannot start: {error}"
            if problem != self._problem:
                log.warning("there is no memory", why=problem)
            self._problem = problem
            self._started.set()
            await asyncio.sleep(settings.budgets.memory.retry_interval_s)

    async def _run(self) -> str:
        """Run the process until it ends, and say why it did."""
        # Only this user can enter the folder. It also hides `.env`, which chromadb would read.
        with tempfile.TemporaryDirectory(prefix="shadowhound-") as folder:
            socket = f"{folder}/memory"
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", "shadowhound_cortex.memory.worker", socket),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                cwd=folder,
                start_new_session=True,  # out of Ctrl-C's reach: it ends when its input closes
            )
            assert process.stdin
            assert process.stdout
            try:
                process.stdin.write(json.dumps(_worker_settings(self._settings)).encode() + b"\n")
                greeting = await process.stdout.readline()
                if greeting.strip():
                    return greeting.decode(errors="replace").strip()
                if greeting:
                    async with open_channel(f"unix:{socket}", self._settings) as channel:
                        self._stub, self._problem = memory_pb2_grpc.MemoryStub(channel), None
                        self._started.set()
                        await process.wait()
                return f"the memory process ended with status {await process.wait()}, and will be restarted"
            finally:
                self._stub = None
                await self._end(process)

    async def _end(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), self._settings.budgets.rpc.shutdown_grace_s / 2)
        except asyncio.TimeoutError:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()


def _worker_settings(settings: CortexSettings) -> dict[str, Any]:
    model, key = settings.local_embeddings_model, settings.embeddings_key
    if (folder := Path(model).expanduser()).is_dir():
        model = str(folder.absolute())
    passed = {"data_dir", "budgets_file", "robot_id", "log_level", "logger_address", "recall_count"}
    passed |= {"recall_similarity", "embeddings_base_url", "embeddings_model"}
    passed |= {"camera_embedding_model", "view_similarity"}
    return settings.model_dump(mode="json", include=passed) | {
        "certs_dir": str(settings.certs_dir or "none"),
        "use_local_embeddings": settings.embeds_locally,
        "local_embeddings_model": model,
        "embeddings_api_key": key.get_secret_value() if key else None,
    }


class MemoryRelay(memory_pb2_grpc.MemoryServicer):
    def __init__(self, process: MemoryProcess) -> None:
        self._process = process

    def add_to(self, server: grpc.aio.Server) -> None:
        memory_pb2_grpc.add_MemoryServicer_to_server(self, server)

    async def Add(self, request: Any, context: Any) -> Any:
        return await self._relay("Add", request, context)

    async def Search(self, request: Any, context: Any) -> Any:
        return await self._relay("Search", request, context)

    async def List(self, request: Any, context: Any) -> Any:
        return await self._relay("List", request, context)

    async def Forget(self, request: Any, context: Any) -> Any:
        return await self._relay("Forget", request, context)

    async def _relay(self, method: str, request: Any, context: Any) -> Any:
        try:
            call = getattr(await self._process.stub(), method)
            return await call(request, timeout=context.time_remaining())
        except UserError as error:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
        except grpc.aio.AioRpcError as error:
            await context.abort(error.code(), error.details())
