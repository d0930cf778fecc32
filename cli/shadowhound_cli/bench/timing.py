"""What the timing benchmarks share: percentiles, their report, and a stand-in model server."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from shadowhound_cli.output import print_json
from shadowhound_cli.rich_console import console
from shadowhound_cli.stack import Stack


def spread(name: str, milliseconds: Sequence[float]) -> dict[str, float]:
    median, p99, worst = np.percentile(milliseconds, [50, 99, 100]).round(3).tolist()
    return {f"{name}_p50_ms": median, f"{name}_p99_ms": p99, f"{name}_max_ms": worst}


def report(figures: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(figures)
    else:
        for name, value in figures.items():
            console.print(f"{name:>32}  {value}")


@dataclass
class StandInModel:
    """Answers every chat with one tool call at once, or with `hung`, never."""

    url: str = ""
    hung: bool = False
    last_request: bytes = b""

    async def handle(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        endings = (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError)
        with contextlib.closing(writer), contextlib.suppress(*endings):
            while head := (await reader.readuntil(b"\r\n\r\n")).lower():
                length = head.partition(b"content-length:")[2].partition(b"\r")[0]
                body = await reader.readexactly(int(length or 0))
                if body and self.hung:
                    await reader.read()
                    return
                self.last_request = body or self.last_request
                reply = json.dumps(_COMPLETION if body else {"data": []}).encode()
                writer.write(
                    b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%s"
                    % (len(reply), reply)
                )


_CALL = {"id": "1", "type": "function", "function": {"name": "util_wait", "arguments": '{"seconds": 0.01}'}}
_COMPLETION = {
    "id": "1",
    "object": "chat.completion",
    "model": "stand-in",
    "choices": [
        {"index": 0, "finish_reason": "tool_calls", "message": {"role": "assistant", "tool_calls": [_CALL]}}
    ],
}


@contextlib.asynccontextmanager
async def stand_in_model(*, hung: bool) -> AsyncIterator[StandInModel]:
    model = StandInModel(hung=hung)
    server = await asyncio.start_server(model.handle, "127.0.0.1", 0)
    model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    with contextlib.closing(server):
        yield model


def stack_on(model: StandInModel, folder: Path, budgets: Mapping[str, Any], **overrides: object) -> Stack:
    """A private stack that asks the stand-in, and never the model or the keys of the user's `.env`."""
    (folder / "budgets.yaml").write_text(json.dumps(budgets))
    fixed = {
        "budgets_file": folder / "budgets.yaml",
        "grammar_first": False,
        "scene": "living_room",
        "AGENT_BACKEND": "openai",
        "OPENAI_BASE_URL": model.url,
        "OPENAI_MODEL": "stand-in",
        "OPENAI_API_KEY": "unused",
        "USE_LOCAL_EMBEDDINGS": True,
        "USE_PLANNING_AGENT": False,
    }
    return Stack.private(folder, **fixed | overrides)
