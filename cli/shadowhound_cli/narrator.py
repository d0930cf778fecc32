"""A mission's events as lines for a person."""

import sys
from typing import TYPE_CHECKING

import click

from shadowhound.step_messages import step_from
from shadowhound.v1.brainstem_pb2 import MissionEvent, MotionProgress, Plan
from shadowhound.v1.common_pb2 import MissionResult, SkillResult
from shadowhound_cli.output import printable, styled

if TYPE_CHECKING:
    from rich.status import Status

PROGRESS_LINE_S = 3.0  # between lines, where there is no terminal to redraw one


def say(label: str, text: str, style: str = "") -> None:
    click.echo(f"{styled(f'{label:>8}', style or 'dim')} {printable(text)}")


def show_plan(plan: Plan) -> None:
    who = {"cortex": f"the cortex ({plan.model})", "local": "the local grammar", "operator": "you"}
    say("plan", f"by {who[plan.reasoner]}", "bold cyan")
    if plan.fallback_reason:
        say("because", plan.fallback_reason)
    if plan.reasoning:
        say("thinking", plan.reasoning)
    for number, call in enumerate(plan.steps, 1):
        say(f"{number}.", str(step_from(call)))
    for limit, value in plan.constraints.ListFields():
        say("limit", f"{limit.name} {value:g}")
    for note in plan.notes:
        say("note", note, "yellow")


class Narrator:
    def __init__(self) -> None:
        self._spinner: Status | None = None
        self._next_line_at = PROGRESS_LINE_S
        self._last_said = ""

    def __call__(self, event: MissionEvent) -> None:
        kind = event.WhichOneof("event")
        if kind == "progress":
            self._progress(event.progress, event.elapsed)
            return
        self.close()
        match kind:
            case "started":
                say("mission", f"{event.started}  [{event.mission_id}]", "bold")
                self._spin("thinking")
            case "plan" if event.plan.reasoner != "operator":
                show_plan(event.plan)
            case "step_started":
                say("start", str(step_from(event.step_started)))
            case "note":
                say("note", event.note, "yellow")
            case "step_finished":
                result = event.step_finished.result
                status = SkillResult.Status.Name(result.status).lower().replace("succeeded", "ok")
                say(status, result.message, "green" if status == "ok" else "red")
                self._last_said = result.message
            case "question" if event.question.HasField("plan"):
                show_plan(event.question.plan)
            case "question":
                say("question", event.question.text, "bold cyan")
            case "result":
                self._result(event.result)

    def close(self) -> None:
        if self._spinner:
            self._spinner.stop()

    def _spin(self, text: str) -> None:
        if not sys.stdout.isatty():
            return
        from rich.status import Status  # by now the order is on its way

        from shadowhound_cli.rich_console import console

        self._spinner = self._spinner or Status("", console=console)
        self._spinner.update(console.render_str(text))
        self._spinner.start()

    def _progress(self, progress: MotionProgress, elapsed: float) -> None:
        left = f", {progress.distance_to_goal:.1f} m to go" if progress.distance_to_goal else ""
        line = (
            f"{progress.decision.replace('_', ' ')} at ({progress.pose.x:.1f}, {progress.pose.y:.1f}){left}"
        )
        self._spin(f"{elapsed:4.0f} s {line}")
        if not sys.stdout.isatty() and elapsed >= self._next_line_at:
            self._next_line_at = elapsed + PROGRESS_LINE_S
            say(f"{elapsed:.0f} s", line)

    def _result(self, result: MissionResult) -> None:
        if result.message != self._last_said:
            say("", result.message)
        figures = (
            f"{result.duration_seconds:.1f} s, {result.distance_traveled:.1f} m, reasoner: {result.reasoner}"
        )
        if result.success:
            say("done", figures, "bold green")
        else:
            say("failed", f"{result.reason}; {figures}", "bold red")
