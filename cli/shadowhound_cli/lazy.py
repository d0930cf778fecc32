"""Importing a command only to run it, so that `--help` answers at once, and importing it quickly."""

import contextlib
import gc
import importlib
from collections.abc import Iterator, Mapping
from typing import Any

import click


@contextlib.contextmanager
def quick_imports() -> Iterator[None]:
    """Pauses the garbage collector, which takes a fifth of an import's time and finds next to nothing."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


class LazyGroup(click.Group):
    """`table` maps each command's name to its "module:attribute" and its line of help."""

    def __init__(self, *args: Any, table: Mapping[str, tuple[str, str]], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.table = table

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.table)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.table:
            return None
        module, _, attribute = self.table[cmd_name][0].partition(":")
        with quick_imports():
            command: click.Command = getattr(importlib.import_module(f"shadowhound_cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in self.table.items()])
