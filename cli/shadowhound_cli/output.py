"""Printing for people and for programs."""

import json
import os
import re
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from google.protobuf.message import Message

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON, for programs.")

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """One line that cannot carry escape sequences to the terminal."""
    return _CONTROL_CHARACTERS.sub(" ", text)


def styled(text: str, style: str) -> str:
    """`style` is like "dim", "red" or "bold red". click.echo drops it unless it prints to a terminal."""
    weight, _, colour = style.rpartition(" ")
    if colour in ("bold", "dim"):
        weight, colour = colour, ""
    colour = "" if os.environ.get("NO_COLOR") else colour
    return click.style(text, fg=colour or None, bold=weight == "bold" or None, dim=weight == "dim" or None)


def to_json(message: "Message") -> dict[str, Any]:
    """With the field names of the protos, and with zeros and empty lists present."""
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def print_json(value: Any) -> None:
    click.echo(json.dumps(value))
