"""`shadowhound do` and `shadowhound skill`."""

import asyncio
import contextlib
import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from shadowhound.client import Client
from shadowhound.errors import UserError
from shadowhound.plans import Step
from shadowhound_cli.keyboard import Keyboard, at_terminal
from shadowhound_cli.output import json_option
from shadowhound_cli.session import Session
from shadowhound_cli.stopping import client_for_a_stop, means_stop
from shadowhound_cli.words import SentenceCommand, sentence

replace_option = click.option("--replace", is_flag=True, help="Cancel a running mission first.")


@click.command(cls=SentenceCommand)
@click.argument("words", metavar="[TEXT]", nargs=-1)
@replace_option
@click.option("--yes", "-y", is_flag=True, help="Approve any plan that needs approval.")
@click.option("--audio", type=click.Path(path_type=Path), help="Take the order from a recording of it.")
@json_option
def do(words: tuple[str, ...], audio: Path | None, replace: bool, yes: bool, as_json: bool) -> None:
    """Carry out an order in plain English. Ctrl-C stops the robot.

    With no TEXT, open a conversation in which each plan is proposed, refined and then approved.
    """
    if words and audio:
        raise click.UsageError("give either TEXT or --audio")
    text = _heard(audio) if audio else sentence(words) if words else None
    sys.exit(asyncio.run(_do(text, replace, yes, as_json)))


def _heard(recording: Path) -> str:
    from shadowhound.settings import load_settings
    from shadowhound.voice.settings import VoiceSettings
    from shadowhound.voice.voice import require_listening

    require_listening()
    from shadowhound.voice import audio, speech

    settings = load_settings(VoiceSettings)
    samples = audio.read_file(recording, settings.budgets.voice.utterance_s)
    if not (text := speech.transcribe(samples, settings.whisper_model)):
        raise UserError(f"nobody speaks in {recording}")
    return text


@click.command()
@click.argument("name")
@click.argument("arguments", metavar="[KEY=VALUE]...", nargs=-1)
@replace_option
@json_option
def skill(name: str, arguments: tuple[str, ...], replace: bool, as_json: bool) -> None:
    """Run one skill, with no model involved. Ctrl-C stops the robot.

    \b
    shadowhound skill nav.walk forward_m=2
    shadowhound skill nav.patrol places='["door", "desk"]' laps=2
    """
    step = Step(name, dict(map(_argument, arguments)))
    if len(step.args) < len(arguments):
        raise UserError("an argument is given twice")
    sys.exit(asyncio.run(_do([step], replace, False, as_json)))


def _argument(given: str) -> tuple[str, Any]:
    """Numbers stay as text, which the skill's own schema reads, so that `name=12` is a name."""
    key, equals, value = given.partition("=")
    if not equals:
        raise UserError(f"expected KEY=VALUE, not {given!r}")
    if value.startswith(("[", "{")):
        with contextlib.suppress(ValueError, RecursionError):
            return key.lstrip("-"), json.loads(value)
    return key.lstrip("-"), value


def _client_for(order: str | Sequence[Step] | None) -> Client:
    try:
        return Client()
    except UserError:
        if not (order and means_stop(order)):  # asked only now, since it loads the grammar
            raise
    return client_for_a_stop()


async def _do(order: str | Sequence[Step] | None, replace: bool, yes: bool, as_json: bool) -> int:
    async with _client_for(order) as client:
        session = Session(client, as_json)
        if order is None:
            return await session.interruptibly(session.converse(yes))
        keyboard = Keyboard() if at_terminal() else None
        return await session.interruptibly(session.run(order, replace=replace, keyboard=keyboard, yes=yes))
