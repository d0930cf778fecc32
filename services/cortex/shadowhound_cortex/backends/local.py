"""A transformers model in this process. Its work is done on a thread, one request at a time."""

import asyncio
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import structlog

from shadowhound.adapters.store import Store
from shadowhound.errors import UserError
from shadowhound.language.prompt import Briefing
from shadowhound.language.replies import Completion, ModelError
from shadowhound.pretrained import LOADING, load_in_background, quieten_libraries
from shadowhound.v1.adapters_pb2 import LoadReply
from shadowhound_cortex.backends.base import Backend
from shadowhound_cortex.settings import CortexSettings

if TYPE_CHECKING:
    from shadowhound.language.decoder import Decoder

log = structlog.get_logger()


class _BadAdapter(ModelError):
    """The base model loads, and this LoRA does not."""


class LocalBackend(Backend):
    def __init__(self, settings: CortexSettings) -> None:
        adapter = settings.local_adapter
        # PEFT would fall back to a pickle, or look for the folder's name on the hub.
        for name in ("adapter_config.json", "adapter_model.safetensors"):
            if adapter and not (adapter / name).is_file():
                raise UserError(f"SHADOWHOUND_LOCAL_ADAPTER: {adapter} has no {name}")
        if str(settings.local_model).lower().endswith(".gguf"):
            raise UserError(
                "SHADOWHOUND_LOCAL_MODEL: serve a GGUF file with llama-server, and set OPENAI_BASE_URL"
            )
        self.untrusted = not settings.trust_local_model
        self._settings = settings
        self._worker = ThreadPoolExecutor(1)
        self._usual = load_in_background(partial(self._open, adapter))
        self._learned: dict[int, Future[Decoder]] = {}  # by bundle: the one in use, and the next
        self._in_use = 0

    async def prepare(self) -> None:
        await asyncio.wrap_future(self._usual)

    async def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    def load(self, robot_id: str, version: int) -> LoadReply:
        decoder = self._decoder(robot_id, version)
        if decoder is self._usual:
            tried = self._learned.get(version) if robot_id == self._settings.robot_id else None
            return LoadReply(state=LoadReply.NOT_ON_BOARD, problem=str(tried.exception()) if tried else "")
        if not decoder.done():
            return LoadReply(state=LoadReply.LOADING)
        if error := decoder.exception():
            return LoadReply(state=LoadReply.FAILED, problem=str(error))
        return LoadReply(state=LoadReply.READY)

    async def complete(self, briefing: Briefing) -> Completion:
        decoder = self._decoder(briefing.request.robot_id, briefing.request.bundle)
        if briefing.request.robot_id == self._settings.robot_id:
            self._note_in_use(briefing.request.bundle)
        if not decoder.done():
            raise ModelError("the local model is still loading")
        abandoned = threading.Event()
        try:
            decoding = self._worker.submit(decoder.result().complete, briefing, abandoned)
            return await asyncio.wrap_future(decoding)
        finally:
            abandoned.set()

    def _note_in_use(self, version: int) -> None:
        if not version:  # rolled back to the defaults, and each decoder is a whole copy of the model
            self._learned.pop(self._in_use, None)
        self._in_use = version

    def _decoder(self, robot_id: str, version: int) -> "Future[Decoder]":
        """With that bundle's LoRA, unless the bundle is not on this machine."""
        if not version or robot_id != self._settings.robot_id:
            return self._usual
        if version not in self._learned:
            self._learned = {kept: decoder for kept, decoder in self._learned.items() if kept == self._in_use}
            self._learned[version] = load_in_background(partial(self._open_bundle, version))
        decoder = self._learned[version]
        away = decoder.done() and decoder.exception() and not isinstance(decoder.exception(), _BadAdapter)
        return self._usual if away else decoder

    def _open_bundle(self, version: int) -> "Decoder":
        try:
            bundle = Store(self._settings).open(version)
        except (UserError, OSError) as error:
            log.warning("the robot's bundle is not served here", version=version, why=str(error))
            raise
        self._usual.result()  # if the base model does not load, that is no fault of the LoRA
        try:
            return self._open(bundle.language, f"v{bundle.manifest.learned.get('language')}")
        except ModelError as error:
            # torch has no one class for this, and it is no reason to bar a bundle for good.
            if "memory" in repr(error.__context__).lower():
                raise
            raise _BadAdapter(str(error)) from None

    def _open(self, adapter: Path | None, label: str | None = None) -> "Decoder":
        settings = self._settings
        quieten_libraries()
        try:
            with LOADING:
                from shadowhound.language.decoder import Decoder

                return Decoder(
                    str(settings.local_model),
                    adapter,
                    label=label,
                    threads=settings.local_threads,
                    context_tokens=settings.context_tokens,
                    reply_tokens=settings.reply_tokens,
                )
        except Exception as error:
            why = str(error).strip().partition("\n")[0]
            raise ModelError(f"cannot load {settings.local_model}: {why}") from None
