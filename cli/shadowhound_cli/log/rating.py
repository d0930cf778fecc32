"""`shadowhound log rate`."""

import contextlib
import math
from pathlib import Path

import click

from shadowhound.errors import UserError
from shadowhound.v1 import adapters_pb2 as pb
from shadowhound_cli.adapters import adapters_stub
from shadowhound_cli.log.options import directory_option, reading
from shadowhound_cli.narrator import say


def _score(_context: click.Context, _option: click.Parameter, text: str) -> float:
    score = {"good": 1.0, "bad": 0.0}.get(text.strip().lower(), math.nan)
    with contextlib.suppress(ValueError):
        score = float(text)
    if not 0 <= score <= 1:
        raise click.BadParameter("expected good, bad, or a number from 0 to 1")
    return score


@click.command()
@click.argument("score", callback=_score)
@click.argument("mission_id", metavar="[MISSION]", required=False)
@click.option("--comment", default="", help="Why, for the log.")
@directory_option
def command(score: float, mission_id: str | None, comment: str, directory: Path | None) -> None:
    """Score a mission good, bad or from 0 to 1. No night learns a plan that is rated bad.

    MISSION is its id or the start of it; the default is the latest. The rating is a new record, so the
    robot's brainstem must be running.
    """
    with reading(directory) as log:
        mission = log.mission(mission_id)
    with adapters_stub() as (stub, timeout):
        if (robot := stub.ListBundles(pb.ListBundlesRequest(), timeout).robot_id) != mission.robot:
            raise UserError(f"mission {mission.id} is {mission.robot}'s, and this brainstem is {robot}'s")
        stub.Rate(pb.RateRequest(mission_id=mission.id, score=score, comment=comment), timeout)
    say("rated", f"{score:g} for {mission.text}  [{mission.id}]")
