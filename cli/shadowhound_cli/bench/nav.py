"""`shadowhound bench nav`: the pilot in seeded scenarios, in a file of worlds, or in a map of your own."""

import math
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click
import numpy as np
from msgspec.structs import asdict, replace

from shadowhound.pilot.pilot import warm_up
from shadowhound.settings import Settings, load_settings
from shadowhound.simulation.conditions import LINKS
from shadowhound.simulation.engine import RATE_HZ
from shadowhound_cli.bench.nav_places import trials_in
from shadowhound_cli.bench.nav_scenarios import SCENARIOS, trial_of
from shadowhound_cli.bench.nav_trials import Result, Trial, run
from shadowhound_cli.output import json_option, print_json, printable

HEADER = f"{'':36} passed  collisions  clearance  seconds  ended"
DIGITS = 3


@click.command()
@click.argument("place", required=False)
@click.option(
    "--scenario",
    "names",
    multiple=True,
    type=click.Choice(list(SCENARIOS)),
    metavar="NAME",
    help="Only these; repeat for several.",
)
@click.option(
    "--runs",
    default=3,
    type=click.IntRange(1, 1000),
    show_default=True,
    help="Of each scenario, or goals in a map.",
)
@click.option("--seed", default=0, show_default=True, help="Of the first run.")
@click.option("--link", type=click.Choice(list(LINKS)), help="The senses in a PLACE.  [default: stock]")
@click.option(
    "--goal", type=(float, float), metavar="X Y", help="In a map, instead of random reachable goals."
)
@click.option(
    "--speed", type=click.FloatRange(0.25, 1.5), help="Top speed in m/s, instead of the indoor 0.6."
)
@click.option(
    "--picture",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the first failed run, or else the first, as a PNG.",
)
@json_option
def command(
    place: str | None,
    names: tuple[str, ...],
    runs: int,
    seed: int,
    link: str | None,
    goal: tuple[float, float] | None,
    speed: float | None,
    picture: Path | None,
    as_json: bool,
) -> None:
    """Drive the simulated robot and judge it by the truth. Fails if any run does.

    PLACE is a JSON file of worlds, the YAML file of a ROS map, or a scene. Without it the built-in
    scenarios run: people, keep-out zones, impossible goals, and the faults that Go2 owners report.
    """
    if place and names:
        raise click.UsageError("give a PLACE or --scenario, not both")
    if not place and (link or goal):
        raise click.UsageError("--link and --goal need a PLACE")
    if speed and math.isnan(speed):  # FloatRange lets NaN through
        raise click.UsageError("--speed must be a number")
    budgets = load_settings(Settings).budgets.control
    seeds = range(seed, seed + runs)
    groups: Iterable[list[Trial]]
    if place:
        groups = trials_in(place, seeds, LINKS[link or "stock"], goal)
    else:
        groups = ([trial_of(name, seed) for seed in seeds] for name in names or SCENARIOS)
    warm_up()
    if not as_json:
        click.echo(HEADER)
    done: list[tuple[Trial, Result]] = []
    for group in groups:
        trials = [
            replace(trial, limits=replace(trial.limits, forward=speed)) if speed else trial for trial in group
        ]
        results = [run(trial, budgets) for trial in trials]
        done += zip(trials, results, strict=True)
        if not as_json:
            _print_group(results)
    summary = _summary([result for _, result in done])
    if picture:
        from shadowhound_cli.bench.nav_picture import draw  # loads matplotlib

        draw(min(done, key=lambda pair: pair[1].passed)[0], budgets, picture)
    if as_json:
        print_json(summary | {"results": [_record(result) for _, result in done]})
    else:
        click.echo(
            "\n{passed} of {runs} passed, {collisions} collisions. "
            "Tick CPU: {tick_cpu_p50_ms} ms median, {tick_cpu_p99_ms} ms p99.".format(**summary)
        )
    if summary["passed"] < summary["runs"]:
        raise SystemExit(1)


def _print_group(results: list[Result]) -> None:
    gaps = [result.clearance_m for result in results if result.clearance_m is not None]
    passed = f"{sum(result.passed for result in results)}/{len(results)}"
    click.echo(
        f"{printable(results[0].name):36.36} {passed:>6}  {sum(result.collisions for result in results):10}  "
        f"{f'{min(gaps):.2f} m' if gaps else '':>9}  {np.mean([result.seconds for result in results]):7.1f}  "
        + ", ".join(Counter(result.reason for result in results))
    )
    for result in results:
        if not result.passed:
            ending = f"{result.reason}, {result.collisions} collisions"
            click.echo(f"  seed {result.seed} failed: {ending}. {result.message}")


def _summary(results: list[Result]) -> dict[str, Any]:
    ticks = np.concatenate([result.tick_seconds for result in results]) * 1e3
    return {
        "runs": len(results),
        "passed": sum(result.passed for result in results),
        "collisions": sum(result.collisions for result in results),
        "worst_error_m": round(max(result.error_m or 0.0 for result in results), DIGITS),
        "worst_error_degrees": round(max(result.error_degrees or 0.0 for result in results), DIGITS),
        "tick_cpu_p50_ms": round(float(np.percentile(ticks, 50)), DIGITS),
        "tick_cpu_p99_ms": round(float(np.percentile(ticks, 99)), DIGITS),
        "cpu_ms_per_second": round(float(ticks.mean()) * RATE_HZ, 1),
    }


def _record(result: Result) -> dict[str, Any]:
    record = asdict(result)
    # The two halves should cost the same, however far the robot has walked.
    halves = np.array_split(np.array(record.pop("tick_seconds")), 2)
    record["cpu_ms_per_second_by_half"] = [
        round(float(half.sum()) / max(len(half), 1) * 1e3 * RATE_HZ, 1) for half in halves
    ]
    return {key: round(value, DIGITS) if isinstance(value, float) else value for key, value in record.items()}
