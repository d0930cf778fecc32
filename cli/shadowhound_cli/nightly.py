"""`shadowhound nightly`."""

import os
import sys
from pathlib import Path

import click
import msgspec

from shadowhound.diagnostics import configure_diagnostics
from shadowhound.pretrained import quieten_libraries
from shadowhound.settings import load_settings
from shadowhound_cli.known_settings import refuse_unknown_settings
from shadowhound_cli.lazy import LazyGroup
from shadowhound_cli.narrator import say
from shadowhound_cli.output import json_option, print_json
from shadowhound_nightly.settings import NightlySettings, check_installed

COMMANDS = {
    "sync": ("nightly:stage", "Copy the robots' logs."),
    "curate": ("nightly:stage", "Pick what to learn from, and what to hold out."),
    "train": ("nightly:stage", "Train candidate adapters."),
    "gate": ("nightly:stage", "Test each against what the robot runs now."),
    "sign": ("nightly:stage", "Bundle and sign those that passed."),
    "deploy": ("nightly:stage", "Stage the bundle on its robot, and write the report."),
    "key": ("nightly:key", "Print the public key that robots must trust."),
    "demo": ("nightly:demo", "Play a day, a night and another day."),
}


@click.group(cls=LazyGroup, table=COMMANDS, invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """Learn from the day's missions. With no stage named, it runs them all, or resumes an interrupted night.

    It fails if a stage does or a robot refuses. Shipping nothing, or a robot's being away, is no failure.
    """
    if context.invoked_subcommand is None:
        _run(None, as_json)


@click.command()
@json_option
@click.pass_context
def stage(context: click.Context, as_json: bool) -> None:
    """Run this stage alone, as part of the night that is under way."""
    _run(context.info_name, as_json)


@click.command()
def key() -> None:
    """Print this machine's public key, for SHADOWHOUND_NIGHTLY_KEYS on each robot."""
    from shadowhound.adapters.keys import public_key, signing_key

    click.echo(public_key(signing_key(load_settings(NightlySettings).data_dir)))


@click.command()
@click.option(
    "--script",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Another body, operator or set of rooms, in the form of the built-in script.yaml.",
)
def demo(script: Path | None) -> None:
    """Play a day, a night and another day with a simulated robot, and end with one line of JSON."""
    check_installed()
    from shadowhound_cli.nightly_demo.machines import run_demo

    print_json(run_demo(script))


def _run(only: str | None, as_json: bool) -> None:
    check_installed()
    from shadowhound_nightly import stages
    from shadowhound_nightly.results import Outcome

    refuse_unknown_settings()
    settings = load_settings(NightlySettings)
    configure_diagnostics("nightly", settings)
    quieten_libraries()
    # Otherwise torch's threads spin for one another, and crawl if anything else wants a core.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    night = stages.run(settings, (lambda *_: None) if as_json else say, only)
    outcome = night.read("outcome", Outcome)
    failed = any(work.has("failed") for work in night.works()) or bool(outcome and outcome.refused)
    if as_json:
        ending = msgspec.to_builtins(outcome) | {"report": str(night.report)} if outcome else {}
        print_json({"success": not failed, "night": night.id, **ending})
    elif outcome:
        for name, robot in outcome.robots.items():
            say(name, robot.summary, "bold red" if robot.failed else "bold")
        if not outcome.robots:
            say("night", "Nothing shipped: no log has been synced.", "bold")
        say("report", str(night.report), "bold")
    sys.exit(int(failed))
