"""`shadowhound skills`."""

import asyncio
import json
from typing import Any

import click
from rich.table import Table
from rich.text import Text

from shadowhound.client import Client, Unreachable
from shadowhound.errors import UserError
from shadowhound.v1.common_pb2 import SkillSpec
from shadowhound_cli.lazy import quick_imports
from shadowhound_cli.output import json_option, print_json, printable
from shadowhound_cli.rich_console import console


@click.command()
@click.argument("name", required=False)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """List the skills, or one skill's arguments. With the brainstem running, say which are blocked."""
    specs = [spec for spec in asyncio.run(_specs()) if name in (None, spec.name)]
    if not specs:
        raise UserError(f"there is no skill {name!r}")
    if as_json:
        print_json([_manifest_entry(spec) for spec in specs])
    elif name:
        _show_arguments(specs[0])
    else:
        table = Table("skill", "arguments", "what it does", box=None, header_style="dim")
        for spec in specs:
            about = Text(printable(spec.description))
            if spec.blocked_reason:
                about.append(f" Blocked: {printable(spec.blocked_reason)}.", "red")
            table.add_row(Text(spec.name, "bold"), Text(", ".join(_properties(spec))), about)
        console.print(table)


async def _specs() -> list[SkillSpec]:
    try:
        async with Client() as client:
            return await client.skills()
    except Unreachable:
        with quick_imports():
            from shadowhound.skills.catalogue import load_catalogue
        return load_catalogue().specs()


def _properties(spec: SkillSpec) -> dict[str, dict[str, Any]]:
    return dict(json.loads(spec.schema_json).get("properties", {}))


def _manifest_entry(spec: SkillSpec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "description": spec.description,
        "arguments": json.loads(spec.schema_json),
        "status": "blocked" if spec.blocked_reason else "available",
        "implementation": spec.implementation,
        "logging_priority": spec.logging_priority,
        "failure_reason": spec.blocked_reason,
    }


def _show_arguments(spec: SkillSpec) -> None:
    console.print(Text.assemble((spec.name, "bold"), " ", printable(spec.description)))
    required = json.loads(spec.schema_json).get("required", [])
    table = Table("argument", "type", "", "range", "meaning", box=None, header_style="dim")
    for key, schema in _properties(spec).items():
        least = schema.get("minimum", schema.get("exclusiveMinimum"))
        span = f"{least:g} to {schema['maximum']:g}" if least is not None and "maximum" in schema else ""
        cells = (
            key,
            schema.get("type", ""),
            "required" * (key in required),
            span,
            schema.get("description", ""),
        )
        table.add_row(*(Text(printable(cell)) for cell in cells))
    if table.rows:
        console.print(table)
