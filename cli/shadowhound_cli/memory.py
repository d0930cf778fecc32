"""`shadowhound memory`: a client of the first cortex."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from typing import TextIO

import click
import grpc

from shadowhound.environment import load_client_settings
from shadowhound.errors import UserError
from shadowhound.rpc.address import checked_address
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.v1 import memory_pb2 as pb
from shadowhound.v1.memory_pb2_grpc import MemoryStub
from shadowhound_cli.output import json_option, print_json, printable
from shadowhound_cli.words import SentenceCommand, sentence

MAX_FILE_CHARACTERS = 2_000_000  # so that the facts fit one request, and are added all or not at all


@contextlib.contextmanager
def _memory() -> Iterator[tuple[MemoryStub, float]]:
    """Yields the stub and a timeout, which is long because the first call may load the embedding model."""
    settings = load_client_settings()
    if not settings.cortex_addresses:
        raise UserError("memory lives in a cortex, and SHADOWHOUND_CORTEX_ADDRESSES is none")
    try:
        address = checked_address(settings.cortex_addresses[0])
    except ValueError as error:
        raise UserError(f"SHADOWHOUND_CORTEX_ADDRESSES: {error}") from None
    with open_blocking_channel(address, settings) as channel:
        try:
            yield MemoryStub(channel), settings.budgets.rpc.start_timeout_s
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.UNAVAILABLE:
                raise UserError(f"no cortex answers at {address}: start one with `shadowhound up`") from None
            if error.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
                raise UserError("memory is still loading or embedding: try again soon") from None
            raise UserError(printable(error.details() or error.code().name)) from None


def _joined(words: tuple[str, ...]) -> str:
    text = sentence(words)
    if text.encode(errors="replace").decode() != text:
        raise UserError("the words are not UTF-8 text")
    return text


def _lines(file: TextIO) -> list[str]:
    try:
        text = file.read(MAX_FILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise UserError(f"{file.name} is not UTF-8 text: save it as UTF-8") from None
    if len(text) > MAX_FILE_CHARACTERS:
        raise UserError(f"{file.name} is over {MAX_FILE_CHARACTERS:,} characters: split it")
    return [line for line in text.split("\n") if line.strip()]


def _show(memories: list[pb.Recollection], as_json: bool, if_none: str) -> None:
    rows = []
    for memory in memories:
        when = datetime.fromtimestamp(memory.wall_time_ns / 1e9).astimezone()
        row: dict[str, object] = {
            "id": memory.id,
            "kind": memory.kind,
            "text": memory.text,
            "time": when.isoformat("T", "seconds"),
        }
        if memory.HasField("position"):
            row |= {"x": round(memory.position.x, 2), "y": round(memory.position.y, 2)}
        scored = memory.HasField("similarity")
        rows.append(row | {"similarity": round(memory.similarity, 3)} if scored else row)
        if not as_json:
            score = f"{memory.similarity:.2f}  " if scored else ""
            click.echo(
                printable(f"{memory.id}  {when:%Y-%m-%d %H:%M}  {memory.kind:7}  {score}{memory.text}")
            )
    if as_json:
        print_json(rows)
    elif not rows:
        click.echo(if_none)


@click.group()
def command() -> None:
    """Add, search and forget what the cortex remembers."""


@command.command(cls=SentenceCommand)
@click.argument("words", nargs=-1)
@click.option("--file", type=click.File(encoding="utf-8-sig"), help="Facts, one a line; - is standard input.")
@json_option
def add(words: tuple[str, ...], file: TextIO | None, as_json: bool) -> None:
    """Remember a fact, such as "the charger is in the study"."""
    if bool(words) == bool(file):
        raise click.UsageError("give either a fact or --file")
    request = pb.AddMemoriesRequest(texts=_lines(file) if file else [_joined(words)])
    with _memory() as (memory, timeout):
        ids = list(memory.Add(request, timeout=timeout).ids)
    if as_json:
        print_json({"ids": ids})
    else:
        click.echo(f"Remembered as {ids[0]}." if len(ids) == 1 else f"Remembered {len(set(ids)):,} facts.")


@command.command(cls=SentenceCommand)
@click.argument("words", nargs=-1, required=True)
@click.option("--limit", type=click.IntRange(1, 100), help="At most this many.")
@click.option("--min-similarity", type=click.FloatRange(-1, 1), help="The least cosine similarity.")
@json_option
def search(words: tuple[str, ...], limit: int | None, min_similarity: float | None, as_json: bool) -> None:
    """Show the memories nearest in meaning, then where and when the robot saw such a thing.

    Without options, the facts and missions are those that this order would recall.
    """
    request = pb.SearchMemoriesRequest(
        query=_joined(words), limit=limit or 0, min_similarity=min_similarity, sights=True
    )
    with _memory() as (memory, timeout):
        found = memory.Search(request, timeout=timeout)
    if found.problem:
        click.echo(printable(f"The camera's views were not searched: {found.problem}"), err=True)
    _show(
        [*found.memories, *found.sights],
        as_json,
        "Nothing is similar enough. To see the nearest, add --min-similarity 0.",
    )


@command.command("list")
@click.option("--limit", type=click.IntRange(1, 2**32 - 1), help="Only this many.")
@json_option
def list_memories(limit: int | None, as_json: bool) -> None:
    """Show the memories, newest first."""
    listed: list[pb.Recollection] = []
    with _memory() as (memory, timeout):
        while limit is None or len(listed) < limit:
            request = pb.ListMemoriesRequest(limit=limit - len(listed) if limit else 0, offset=len(listed))
            page = memory.List(request, timeout=timeout)
            listed += page.memories
            if len(listed) >= page.total:
                break
    _show(listed, as_json, "Nothing is remembered yet.")


@command.command()
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Forget everything.")
@click.option("--yes", is_flag=True, help="Do not ask before forgetting everything.")
@json_option
def forget(ids: tuple[str, ...], everything: bool, yes: bool, as_json: bool) -> None:
    """Forget memories, by the ids that `list` and `search` show."""
    if bool(ids) == everything:
        raise click.UsageError("give either ids or --all")
    if everything and not yes:
        click.confirm("Forget every fact, mission and sight?", abort=True, err=True)
    request = pb.ForgetMemoriesRequest(ids=_joined(ids).split(), everything=everything)
    with _memory() as (memory, timeout):
        count = memory.Forget(request, timeout=timeout).forgotten
    if as_json:
        print_json({"forgotten": count})
    else:
        click.echo(f"Forgot {count:,}.")
