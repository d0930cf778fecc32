"""Commands that take a sentence, with or without quotes round it."""

import re
from collections.abc import Iterable

import click

_NEGATIVE_NUMBER = re.compile(r"-\.?\d")


class SentenceCommand(click.Command):
    """Takes the -90 of `do turn -90 degrees` for a word.

    click's own `ignore_unknown_options` would also take a misspelt option for one, and find -y in -2yd.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, [f" {arg}" if _NEGATIVE_NUMBER.match(arg) else arg for arg in args])


def sentence(words: Iterable[str]) -> str:
    return " ".join(word.strip(" ") for word in words)
