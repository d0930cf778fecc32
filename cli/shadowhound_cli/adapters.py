"""`shadowhound adapters`: seeing and undoing what the robot has learned."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import click

from shadowhound.client import plain_errors
from shadowhound.environment import load_client_settings
from shadowhound.errors import UserError
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.v1 import adapters_pb2 as pb
from shadowhound.v1.adapters_pb2_grpc import AdaptersStub
from shadowhound_cli.narrator import say
from shadowhound_cli.output import json_option, print_json, to_json
from shadowhound_cli.status import show_adapters

VERSION = click.IntRange(0, (1 << 31) - 1)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def command(context: click.Context, as_json: bool) -> None:
    """See and undo what the robot has learned, by asking the running brainstem. The default is `list`."""
    if context.invoked_subcommand is None:
        context.invoke(list_bundles, as_json=as_json)


@command.command("list")
@json_option
def list_bundles(as_json: bool) -> None:
    """List the bundles that the robot keeps, newest first."""
    kept = _kept()
    bundles = [_described(bundle, kept) for bundle in kept.bundles]
    if as_json:
        print_json({"status": to_json(kept.status), "bundles": bundles})
        return
    show_adapters(kept.status)
    for bundle in bundles:
        say(f"v{bundle['version']}", _headline(bundle), "bold" if bundle["state"] == "active" else "")


@command.command()
@click.argument("version", type=VERSION, required=False)
@json_option
def show(version: int | None, as_json: bool) -> None:
    """Show what a bundle holds and why it passed the gate.

    The default is the active one.
    """
    kept = _kept()
    version = kept.status.active if version is None else version
    bundle = next((_described(each, kept) for each in kept.bundles if each.version == version), None)
    if bundle is None:
        why = f"the robot keeps no version {version}" if version else "the shipped defaults have no bundle"
        raise UserError(f"{why}: `shadowhound adapters` lists those that are kept")
    if as_json:
        print_json(bundle)
        return
    say(f"v{version}", _headline(bundle), "bold")
    if manifest := bundle.get("manifest"):
        say("from", f"{manifest['source']['missions']} {manifest['source']['domain']} missions")
        say("signer", manifest["signer"])
        if manifest["base_model"]:
            say("model", manifest["base_model"])
    for verdict in bundle.get("gate", {}).get("verdicts", ()):
        say("gate", f"{verdict['kind']}: {verdict['why']}")
    for part, values in (bundle.get("navigation", {}) | bundle.get("perception", {})).items():
        say(part, ", ".join(f"{name} {value:.3g}" for name, value in values.items()))


@command.command()
@click.option("--to", type=VERSION, help="A kept version, or 0 for the defaults. Unset, the one before.")
@json_option
def rollback(to: int | None, as_json: bool) -> None:
    """Go back to an earlier bundle.

    The robot changes as soon as it is idle, and every newer bundle is barred for good.
    """
    with adapters_stub() as (stub, timeout):
        status = stub.Rollback(pb.RollbackRequest(version=to), timeout)
    if as_json:
        print_json(to_json(status))
        return
    version = status.staged if status.HasField("staged") else status.active
    when = "as soon as the robot is idle" if status.HasField("staged") else "now"
    say("rollback", f"to {f'version {version}' if version else 'the shipped defaults'}, {when}", "bold")


@contextlib.contextmanager
def adapters_stub() -> Iterator[tuple[AdaptersStub, float]]:
    settings = load_client_settings()
    with (
        open_blocking_channel(settings.brainstem_address, settings) as channel,
        plain_errors(settings.brainstem_address),
    ):
        yield AdaptersStub(channel), settings.budgets.rpc.call_timeout_s


def _kept() -> pb.ListBundlesReply:
    with adapters_stub() as (stub, timeout):
        return stub.ListBundles(pb.ListBundlesRequest(), timeout)


def _described(bundle: pb.KeptBundle, kept: pb.ListBundlesReply) -> dict[str, Any]:
    states = {
        "barred": bundle.version in kept.barred,
        "unusable": bool(bundle.problem),
        "active": bundle.version == kept.status.active,
        "staged": bundle.version == kept.status.staged,
    }
    return {
        "version": bundle.version,
        "state": next((state for state, holds in states.items() if holds), "kept"),
        "problem": kept.barred.get(bundle.version) or bundle.problem,
        **{name.removesuffix(".json"): json.loads(text) for name, text in sorted(bundle.files.items())},
    }


def _headline(bundle: dict[str, Any]) -> str:
    parts = [bundle["state"], bundle["problem"]]
    if manifest := bundle.get("manifest"):
        learned = ", ".join(f"{kind} v{version}" for kind, version in manifest["learned"].items())
        parts += [f"night {manifest['night']}", learned]
    return "; ".join(filter(None, parts))
