"""`shadowhound doctor`."""

import asyncio
import dataclasses
import importlib
import sys
from collections.abc import AsyncIterator, Sequence

import click
import grpc
import yaml

from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError
from shadowhound.settings import Settings, load_settings
from shadowhound_cli.doctor.findings import Finding
from shadowhound_cli.output import json_option, print_json, printable, styled

# The module of each subject's check_SUBJECT. Containers' health checks run one, and load only that.
SUBJECTS = {
    "settings": "machine",
    "certificates": "machine",
    "disk": "machine",
    "brainstem": "services",
    "body": "services",
    "cortex": "services",
    "logger": "services",
    "console": "services",
    "robot": "robot",
    "model": "model",
}
STYLES = {"ok": "green", "skipped": "dim", "warning": "yellow", "problem": "bold red"}


@click.command()
@click.argument("subjects", nargs=-1, type=click.Choice(list(SUBJECTS), case_sensitive=False))
@json_option
def command(subjects: tuple[str, ...], as_json: bool) -> None:
    """Check this machine and the services, or only some subjects, and say what to fix. Nothing moves.

    The exit status is 1 if there is a problem. Warnings do not change it.
    """
    findings = asyncio.run(_collect(subjects or list(SUBJECTS), show=not as_json))
    success = all(finding.level != "problem" for _, finding in findings)
    budgets: dict[str, dict[str, float]] = {}
    for name, value in sorted(item for _, finding in findings for item in finding.budgets.items()):
        section, key = name.split(".")
        budgets.setdefault(section, {})[key] = value  # the longest comes last
    if as_json:
        listed = [{"subject": subject, **dataclasses.asdict(finding)} for subject, finding in findings]
        print_json({"success": success, "findings": listed, "recommended_budgets": budgets})
    elif budgets:
        click.echo(
            f"\nRecommended, in a file named by SHADOWHOUND_BUDGETS:\n\n{yaml.safe_dump(budgets)}", nl=False
        )
    sys.exit(0 if success else 1)


async def _collect(subjects: Sequence[str], show: bool) -> list[tuple[str, Finding]]:
    findings = []
    async for subject, finding in examine(subjects):
        findings.append((subject, finding))
        if show:
            _show(subject, finding)
    return findings


def _show(subject: str, finding: Finding) -> None:
    level = styled(f"{finding.level:>7}", STYLES[finding.level])
    click.echo(f"{level} {subject:13}{printable(finding.message)}")
    if finding.fix:
        click.echo(styled(f"{'fix':>7} {'':13}{printable(finding.fix)}.", "cyan"))


async def examine(subjects: Sequence[str]) -> AsyncIterator[tuple[str, Finding]]:
    try:
        settings = load_settings(Settings)
    except UserError as error:
        yield "settings", Finding("problem", str(error), "Correct it first, since every other check needs it")
        return
    configure_diagnostics("doctor", settings.model_copy(update={"log_level": "error"}))
    said = set()  # a missing certificate, say, would otherwise be every subject's finding
    for subject in subjects:
        check = getattr(importlib.import_module(f"{__name__}.{SUBJECTS[subject]}"), f"check_{subject}")
        try:
            async for finding in check(settings):
                said.add(finding.message)
                yield subject, finding
        except UserError as error:  # its message says what to do
            repeated = str(error) in said
            said.add(str(error))
            yield (
                subject,
                Finding("skipped", "for the reason above") if repeated else Finding("problem", str(error)),
            )
        except grpc.aio.AioRpcError as error:
            why = error.details() or error.code().name
            yield subject, Finding("problem", f"a call failed: {why}", "Read the service's own log lines")
