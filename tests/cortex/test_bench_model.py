import json
from pathlib import Path

import pytest
import structlog
from click.testing import CliRunner

from shadowhound.errors import UserError
from shadowhound.skills.catalogue import load_catalogue
from shadowhound_cli.bench.model import BUILT_IN, command, read_cases
from tests.model_servers import NEVER, ModelServer, Reply, calls, error, user_text

WALK = [{"skill": "nav.walk", "args": {"forward_m": 2}}]


@pytest.fixture
def bench(monkeypatch):
    def run(script, *arguments):
        with ModelServer(script) as server:
            monkeypatch.setenv("OPENAI_BASE_URL", server.url)
            return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout

    yield run
    structlog.reset_defaults()


def test_each_kind_of_reply_gets_its_verdict(bench):
    walk, refuse = calls(("nav_walk", {"forward_m": 2.01, "left_m": 0})), calls(("refuse", {"text": "No."}))
    trials = [
        ({"steps": WALK}, walk, "right"),
        ({"steps": WALK}, calls(("nav_walk", {"forward_m": -2})), "wrong"),
        ({"steps": WALK * 2}, walk, "wrong"),
        ({"steps": WALK}, refuse, "declined"),
        ({"steps": WALK}, calls(("nav_walk", {"forward_m": 2000})), "invalid"),
        ({"steps": WALK}, error(403, "no"), "failed"),
        ({"steps": []}, refuse, "right"),
        ({"steps": []}, walk, "wrong"),
        ({"ends_with": ["nav.find"], "naming": "cup"}, calls(("nav_find", {"target": "Blue Cup"})), "right"),
        ({"ends_with": ["nav.find"], "naming": "cup"}, calls(("nav_find", {"target": "dog"})), "wrong"),
    ]
    Path("mine.jsonl").write_text("\r\n".join(json.dumps({"text": "go", **case}) for case, _, _ in trials))
    report = json.loads(bench([reply for _, reply, _ in trials], "mine.jsonl", "--json"))
    assert [trial["verdict"] for trial in report["trials"]] == [verdict for _, _, verdict in trials]
    assert (report["model"], report["accuracy"], report["wrong"]) == ("test-model", 0.3, 4)


def test_a_model_that_knows_the_built_in_answers_scores_full_marks(bench):
    cases = read_cases(BUILT_IN, load_catalogue())

    def script(body):
        case = next(case for case in cases if json.dumps(case.text) in user_text(body))
        return calls(*[(step.skill, step.args) for step in case.steps] or [("refuse", {"text": "No."})])

    assert "100% of 30 commands right" in bench(script)


def test_a_model_that_rambles_is_told_from_one_that_is_slow(bench):
    with pytest.raises(UserError, match=r"raise --deadline.*SHADOWHOUND_REPLY_TOKENS"):
        bench([NEVER], "--limit=1", "--deadline=1")
    assert "It wrote: sit sit sit" in bench([Reply("sit\n sit\n sit", cut_short=True)], "--limit=1")


def test_a_server_that_refuses_everything_ends_the_run_early(bench):
    with pytest.raises(UserError, match=r"not answering.*no such model"):
        bench([error(404, "no such model")])


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("{oops", "line 2: Invalid JSON"),
        ('{"text": "go"}', "line 2: expected steps"),
        ('{"text": "go", "steps": [{"skill": "nav.fly"}]}', "line 2: .*nav.fly"),
    ],
)
def test_a_bad_command_file_is_reported_by_line(bench, line, named):
    Path("mine.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(UserError, match=named):
        bench([], "mine.jsonl")
