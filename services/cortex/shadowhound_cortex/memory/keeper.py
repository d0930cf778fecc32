"""Keeps the store up with the log, and the index up with the store."""

import gc
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import TYPE_CHECKING

import grpc
import structlog

from shadowhound.errors import UserError
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.v1.logger_pb2 import (
    ListFinishedMissionsReply,
    ListFinishedMissionsRequest,
    ListGlimpsesReply,
    ListGlimpsesRequest,
)
from shadowhound.v1.logger_pb2_grpc import LoggerStub
from shadowhound.v1.memory_pb2 import Recollection
from shadowhound_cortex.memory.database import Database
from shadowhound_cortex.memory.embedders import open_embedder
from shadowhound_cortex.memory.missions import is_worth_remembering, mission_entry
from shadowhound_cortex.memory.sights import Sights
from shadowhound_cortex.memory.store import Entry, Store
from shadowhound_cortex.settings import CortexSettings

if TYPE_CHECKING:
    from shadowhound_cortex.memory.index import Index

BATCH = 64  # memories that are embedded at a time

_Page = ListFinishedMissionsReply | ListGlimpsesReply

log = structlog.get_logger()


class Keeper:
    def __init__(self, settings: CortexSettings) -> None:
        self._settings = settings
        self._folder = settings.data_dir / "memory"
        self.store = Store(self._folder)
        self.sights = Sights(self._folder, settings.camera_embedding_model)
        self.writing = threading.Lock()  # held while the index's files change
        self._news = threading.Condition()  # guards the four below, and announces their changes
        self._index: Index | None = None
        self._problem: str | None = None
        self._stale: set[str] = set()
        self._embedding = False

    def start(self) -> None:
        for job in (self._keep_index, self._follow_log):
            threading.Thread(target=job, daemon=True).start()

    def add(self, entries: Collection[Entry]) -> None:
        self.store.add(entries)
        self._changed(entry.id for entry in entries)

    def forget(self, ids: Collection[str]) -> None:
        self.store.forget(ids)
        self._changed(ids)

    def search(
        self, query: str, limit: int, threshold: float, *, at_once: bool, wait_s: float
    ) -> list[Recollection]:
        def settled() -> bool:
            return bool(self._index) and (at_once or not (self._stale or self._embedding))

        with self._news:
            self._news.wait_for(lambda: settled() or self._problem, wait_s)
            if not (self._index and settled()):
                raise UserError(self._problem or "memory is still loading: try again soon")
            index = self._index
        nearest = {id_: score for id_, score in index.nearest(query, limit).items() if score >= threshold}
        found = self.store.get(nearest)  # which leaves out any that were forgotten a moment ago
        for memory in found.values():
            memory.similarity = nearest[memory.id]
        return list(found.values())

    def _changed(self, ids: Iterable[str]) -> None:
        with self._news:
            self._stale.update(ids)
            self._news.notify_all()

    def _keep_index(self) -> None:
        os.nice(10)  # on Linux this thread alone, so searches keep their priority
        while True:
            try:
                index = self._index or self._load()
                self._update(index)
            except Exception as error:
                problem = str(error) if isinstance(error, UserError) else f"{self._folder}: {error!r}"
                if problem != self._problem:
                    log.warning("memories cannot be embedded", why=problem)
                with self._news:
                    self._problem = problem
                    self._news.notify_all()
                time.sleep(self._settings.budgets.memory.retry_interval_s)

    def _load(self) -> "Index":
        from shadowhound_cortex.memory.index import Index

        embed = open_embedder(self._settings)
        index = Index(self._folder / "index", embed)
        texts = self.store.gists()
        stale = index.differences(texts)
        gc.freeze()  # a full collection over these libraries' objects would hold up a recall
        with self._news:
            self._index, self._problem = index, None
            self._changed(stale)
        log.info("memory is loaded", memories=len(texts), to_embed=len(stale))
        return index

    def _update(self, index: "Index") -> None:
        """Wait for memories that have changed, and embed a batch of them."""
        with self._news:
            self._news.wait_for(lambda: self._stale)
            batch = {self._stale.pop() for _ in range(min(BATCH, len(self._stale)))}
            self._embedding = True
        try:
            texts = self.store.gists(batch)
            vectors = index.embed(list(texts.values())) if texts else None
            with self.writing:
                if texts:
                    index.put(texts, vectors)
                if forgotten := list(batch - texts.keys()):
                    index.remove(forgotten)
        except Exception:
            self._changed(batch)
            raise
        with self._news:
            self._embedding, self._problem = False, None
            self._news.notify_all()

    def _follow_log(self) -> None:
        settings = self._settings
        try:
            logger = LoggerStub(open_blocking_channel(settings.logger_address, settings))
        except UserError as error:
            log.warning("the log cannot be remembered", why=str(error))
            return
        while True:
            try:
                self._catch_up(self.store, partial(self._read_missions, logger))
                self._catch_up(self.sights, partial(self._read_glimpses, logger))
            except grpc.RpcError:
                log.debug("the logger is away", address=settings.logger_address)
            except sqlite3.Error as error:
                log.warning("the log cannot be remembered", why=f"{self._folder}: {error}")
            time.sleep(settings.budgets.memory.catch_up_interval_s)

    def _catch_up(self, database: Database, read_page: Callable[[str], _Page]) -> None:
        """A page that is read twice, after a crash, adds nothing the second time."""
        address, more = self._settings.logger_address, True
        while more:
            cursor = database.cursor(address)
            page = read_page(cursor)
            if page.cursor != cursor:
                database.move_cursor(address, page.cursor)
            more = page.more

    def _read_missions(self, logger: LoggerStub, cursor: str) -> _Page:
        timeout = self._settings.budgets.rpc.call_timeout_s
        page = logger.ListFinishedMissions(ListFinishedMissionsRequest(cursor=cursor), timeout=timeout)
        self.add([mission_entry(mission) for mission in page.missions if is_worth_remembering(mission)])
        return page

    def _read_glimpses(self, logger: LoggerStub, cursor: str) -> _Page:
        timeout = self._settings.budgets.rpc.call_timeout_s
        page = logger.ListGlimpses(ListGlimpsesRequest(cursor=cursor), timeout=timeout)
        self.sights.add(page.glimpses)
        return page
