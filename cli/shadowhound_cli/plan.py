"""`shadowhound plan`."""

import asyncio
import io
import sys
from collections.abc import Awaitable, Callable, Iterable

import click

from shadowhound.client import Client, Refused
from shadowhound.v1.brainstem_pb2 import Plan
from shadowhound_cli.lazy import quick_imports
from shadowhound_cli.narrator import say, show_plan
from shadowhound_cli.output import json_option, print_json, to_json
from shadowhound_cli.words import SentenceCommand, sentence

Planner = Callable[[str], Awaitable[Plan]]


@click.command(cls=SentenceCommand)
@click.argument("words", metavar="TEXT", nargs=-1, required=True)
@click.option("--local", is_flag=True, help="Use only the grammar. No service needs to be running.")
@json_option
def command(words: tuple[str, ...], local: bool, as_json: bool) -> None:
    """Show the plan for an order, without moving. With - for TEXT, read an order a line."""
    piped = words == ("-",)
    orders = _lines_of_input() if piped else [sentence(words)]
    planned = asyncio.run(_run(orders, local, as_json))
    sys.exit(0 if planned or piped else 1)


def _lines_of_input() -> Iterable[str]:
    return map(str.strip, io.TextIOWrapper(sys.stdin.buffer, "utf-8-sig", "replace"))


async def _run(orders: Iterable[str], local: bool, as_json: bool) -> bool:
    if local:
        return await _plan_each(orders, _local_planner(), as_json)
    async with Client() as client:
        return await _plan_each(orders, client.plan, as_json)


def _local_planner() -> Planner:
    with quick_imports():
        from shadowhound.grammar import understand
        from shadowhound.missions.local import decide_locally
        from shadowhound.skills.catalogue import load_catalogue

    async def plan(text: str) -> Plan:
        return decide_locally(understand(text), load_catalogue()).as_message()

    return plan


async def _plan_each(orders: Iterable[str], planner: Planner, as_json: bool) -> bool:
    """Whether the last order got a plan."""
    plan = Plan()
    for order in orders:
        try:
            plan = await planner(order)
        except Refused as refusal:
            plan = Plan(message=str(refusal))
        if as_json:
            print_json(to_json(plan))
        elif plan.steps:
            show_plan(plan)
        else:
            say("no plan", plan.message, "bold red")
            if plan.fallback_reason:
                say("no model", plan.fallback_reason)
    return bool(plan.steps)
