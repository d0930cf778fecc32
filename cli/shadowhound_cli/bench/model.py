"""`shadowhound bench model`: the configured model's plans for a set of commands. Nothing moves."""

import asyncio
import collections
import math
import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import click
import numpy as np
from pydantic import BaseModel, Field, ValidationError, model_validator

from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError, describe_invalid
from shadowhound.language.replies import ModelError
from shadowhound.plans import Step
from shadowhound.settings import load_settings
from shadowhound.skills.catalogue import Catalogue, InvalidPlan, load_catalogue, step_of
from shadowhound.step_messages import step_from
from shadowhound.v1.common_pb2 import Pose, RobotState
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest
from shadowhound_cli.output import json_option, print_json, printable
from shadowhound_cortex.backends import open_backend
from shadowhound_cortex.planner import Planner
from shadowhound_cortex.settings import CortexSettings

BUILT_IN = Path(__file__).with_name("model_commands.jsonl")  # model-written and model-labelled
MAX_FILE_BYTES = 10_000_000
LATE = "no complete reply in"
LATE_ADVICE = ". If it is slow, raise --deadline. To see if it rambles, set SHADOWHOUND_REPLY_TOKENS=64."
VERDICTS = {
    "right": "the expected plan, or no motion where none was expected",
    "wrong": "a valid plan, but another one: the robot would have run it",
    "declined": "a question, an answer or a refusal in place of the plan",
    "invalid": "unreadable, or refused by the skill catalogue",
    "failed": "late, or an error from the server",
}


class Case(BaseModel):
    """An order, and either its exact plan or the skills that may end it and a word in their arguments."""

    text: str = Field(pattern=r"\S", max_length=2000)
    steps: list[Step] | None = None
    ends_with: list[str] = []
    naming: str = ""

    @model_validator(mode="after")
    def _has_an_expectation(self) -> "Case":
        if self.steps is None and not self.ends_with:
            raise ValueError("expected steps, which is [] where the robot must not move")
        return self


@dataclass(frozen=True)
class Trial:
    text: str
    verdict: str
    got: str
    seconds: float
    model: str = ""

    def __str__(self) -> str:
        return f"{self.verdict:8} {self.seconds:6.2f} s  {self.text} -> {self.got[:200]}"


def read_cases(path: Path, catalogue: Catalogue) -> list[Case]:
    with path.open("rb") as file:
        content = file.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES // 1_000_000} MB")
    try:
        lines = content.decode("utf-8-sig").split("\n")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    cases = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            case = Case.model_validate_json(line)
            case.steps = case.steps and [step_of(catalogue.check(step)) for step in case.steps]
        except ValidationError as error:
            raise UserError(f"{path}, line {number}: {describe_invalid(error)}") from None
        except InvalidPlan as error:
            raise UserError(f"{path}, line {number}: {error}") from None
        cases.append(case)
    if not cases:
        raise UserError(f"{path} has no commands")
    return cases


def judge(case: Case, reply: DeliberateReply, catalogue: Catalogue) -> tuple[str, str]:
    """The verdict, and what the model said."""
    if not reply.valid:
        return "invalid", f"{reply.text}. It wrote: {' '.join(reply.reasoning.split()) or 'no text'}"
    if reply.kind != DeliberateReply.PLAN:
        said = f"{DeliberateReply.Kind.Name(reply.kind).lower()}: {reply.text}"
        return "right" if case.steps == [] else "declined", said
    try:
        plan = catalogue.check_plan(step_from(call) for call in (reply.subgoal, *reply.remaining_steps))
    except InvalidPlan as error:
        return "invalid", str(error)
    steps = [step_of(skill) for skill in plan]
    if case.steps is None:
        named = " ".join(map(str, steps[-1].args.values())).casefold()
        right = steps[-1].skill in case.ends_with and case.naming.casefold() in named
    elif case.steps:
        right = len(steps) == len(case.steps) and all(map(_same_step, steps, case.steps))
    else:
        right = not any(skill.moves for skill in plan)
    return "right" if right else "wrong", ", ".join(map(str, steps))


def _same_step(got: Step, wanted: Step) -> bool:
    def same(one: Any, other: Any) -> bool:
        if isinstance(one, int | float) and isinstance(other, int | float):
            return math.isclose(one, other, rel_tol=0.02)
        return str(one).casefold() == str(other).casefold()

    alike = got.skill == wanted.skill and got.args.keys() == wanted.args.keys()
    return alike and all(same(got.args[name], value) for name, value in wanted.args.items())


async def _try(case: Case, planner: Planner, places: list[str], deadline_s: float) -> Trial:
    catalogue = load_catalogue()
    state = RobotState(goal_text=case.text, pose=Pose(), mission_state="planning", places=places)
    request = DeliberateRequest(state=state, available_skills=catalogue.offered())
    started, model = time.perf_counter(), ""
    try:
        reply = await planner.deliberate(request, deadline_s)
        (verdict, got), model = judge(case, reply, catalogue), reply.model
    except asyncio.TimeoutError:
        verdict, got = "failed", f"{LATE} {deadline_s:g} s"
    except ModelError as error:
        verdict, got = "failed", str(error)
    return Trial(case.text, verdict, got, round(time.perf_counter() - started, 3), model)


async def _run(cases: list[Case], settings: CortexSettings, deadline_s: float, *, show: bool) -> list[Trial]:
    # The robot knows every place that the commands expect it to go to.
    places = sorted({s.args["place"] for case in cases for s in case.steps or () if "place" in s.args})
    backend = open_backend(settings)
    planner = Planner(backend, settings)
    trials: list[Trial] = []
    try:
        try:
            await asyncio.wait_for(backend.prepare(), None if settings.backend == "local" else deadline_s)
        except asyncio.TimeoutError:
            raise UserError(f"the model server did not answer in {deadline_s:g} s") from None
        except ModelError as error:
            raise UserError(printable(settings.without_keys(str(error)))) from None
        for case in cases:
            trials.append(trial := await _try(case, planner, places, deadline_s))
            if show:
                click.echo(printable(str(trial)))
            if len(trials) == min(3, len(cases)) and all(trial.verdict == "failed" for trial in trials):
                advice = LATE_ADVICE if trial.got.startswith(LATE) else ""
                raise UserError(f"the model is not answering: {printable(trial.got)}{advice}")
    finally:
        await backend.close()
    return trials


def _report(trials: list[Trial], quick_s: float) -> dict[str, Any]:
    counts = collections.Counter(trial.verdict for trial in trials)
    answered = [trial for trial in trials if trial.verdict != "failed"]
    p50, p95 = np.percentile([trial.seconds for trial in answered], [50, 95]).round(3).tolist()
    return {
        "model": answered[0].model,
        "cases": len(trials),
        **{verdict: counts[verdict] for verdict in VERDICTS},
        "accuracy": round(counts["right"] / len(trials), 3),
        "latency_first_s": trials[0].seconds,
        "latency_p50_s": p50,
        "latency_p95_s": p95,
        "within_short_deadline": sum(trial.seconds <= quick_s for trial in answered),
        "trials": [asdict(trial) for trial in trials],
    }


@click.command()
@click.argument("commands", type=click.Path(dir_okay=False, path_type=Path), default=BUILT_IN)
@click.option("--limit", type=click.IntRange(1), help="Only the first this many commands.")
@click.option("--deadline", type=click.IntRange(1, 3600), metavar="SECONDS", help="For each reply.")
@json_option
def command(commands: Path, limit: int | None, deadline: int | None, as_json: bool) -> None:
    """Score the configured model for accuracy and latency, on 30 built-in commands or on COMMANDS.

    COMMANDS has a JSON object a line, such as
    {"text": "back up a metre", "steps": [{"skill": "nav.walk", "args": {"forward_m": -1}}]}
    """
    settings = load_settings(CortexSettings)
    configure_diagnostics("bench", settings)
    budgets = settings.budgets.deliberation
    cases = read_cases(commands, load_catalogue())[:limit]
    trials = asyncio.run(_run(cases, settings, deadline or budgets.patient_deadline_s, show=not as_json))
    report = _report(trials, budgets.deadline_s)
    if as_json:
        print_json(report)
        return
    click.echo(printable(f"{report['model']}: {report['accuracy']:.0%} of {report['cases']} commands right"))
    for verdict, meaning in VERDICTS.items():
        click.echo(f"{report[verdict]:5} {verdict:9} {meaning}")
    click.echo(
        f"Replies took {report['latency_p50_s']:.2f} s (median) and {report['latency_p95_s']:.2f} s (p95); "
        f"{report['within_short_deadline']} came within the {budgets.deadline_s:g} s deadline."
    )
