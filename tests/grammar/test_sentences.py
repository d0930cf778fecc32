"""What one can say, and what is declined."""

import json
import re
import subprocess
import sys
from fnmatch import fnmatch
from pathlib import Path

import pytest

from shadowhound.grammar import MAX_CHARACTERS, is_stop, understand
from shadowhound.plans import Step


def cases(name):
    lines = Path(__file__).with_name(name).read_text(encoding="utf-8").splitlines()
    return [tuple(line.split(" => ")) for line in lines if line and not line.startswith("#")]


@pytest.mark.parametrize(("text", "expected"), cases("understood.txt"))
def test_an_order_gives_exactly_its_steps(text, expected):
    reading = understand(text)
    assert "; ".join(map(str, reading.steps)) + " +note" * bool(reading.notes) == expected, reading.declined
    assert not reading.declined
    assert not reading.forbids


@pytest.mark.parametrize(("text", "reason"), cases("declined.txt"))
def test_anything_else_is_declined_by_naming_the_part(text, reason):
    reading = understand(text)
    assert reading.steps == ()
    assert reason in reading.declined


def test_no_order_is_mistaken_for_a_stop():
    for text, expected in cases("understood.txt"):
        assert is_stop(text) == expected.startswith("nav.stop"), text


def test_a_note_quotes_the_whole_qualifier():
    (note,) = understand("find the Sock under the Bed in the nursery").notes
    assert '"under the Bed in the nursery"' in note


@pytest.mark.parametrize(
    ("text", "slowly"),
    [
        ("slowly walk 2 m", True),
        ("go carefully to the shed", True),
        ("gently fetch my slippers", True),
        ("fetch my slippers", False),
        ('say "slowly"', False),
        ("walk 2 m", False),
    ],
)
def test_a_wish_for_slowness_is_passed_on(text, slowly):
    assert understand(text).slowly == slowly


@pytest.mark.parametrize(
    ("text", "forbids"),
    [
        ("Don’t go near the stairs", True),
        ("tidy up, but keep out of the study", True),
        ("go anywhere but the study", True),
        ("explore without waking the baby", True),
        ("do not move, please", True),
        ("tidy up the study", False),
        ("turn left, no, right", False),
    ],
)
def test_a_prohibition_is_flagged_for_whoever_plans_next(text, forbids):
    assert understand(text).forbids == forbids


def test_a_stop_among_words_not_understood_still_stops_and_says_so():
    reading = understand("stop chewing the carpet")
    assert reading.steps == (Step("nav.stop"),)
    assert reading.notes


def test_text_is_read_up_to_the_limit_and_refused_past_it():
    assert understand("sit".ljust(MAX_CHARACTERS)).steps == (Step("body.sit"),)
    assert "2,000 characters" in understand("sit".ljust(MAX_CHARACTERS + 1)).declined


@pytest.mark.parametrize("text", ["\ufeffwalk 2 m\r\n", "walk\u00a02\u202fm", "\twalk  2 m ", "walk ２ m"])
def test_pasted_text_reads_like_typed_text(text):
    assert understand(text).steps == (Step("nav.walk", {"forward_m": 2}),)


def test_an_accent_names_the_same_place_however_it_is_encoded():
    assert understand("go to the cafe\u0301").steps == (Step("nav.goto", {"place": "caf\u00e9"}),)


def test_each_line_of_a_list_is_an_order():
    assert [step.skill for step in understand("stand\r\n\r\nwalk 2 m\nsit").steps] == [
        "body.stand",
        "nav.walk",
        "body.sit",
    ]


@pytest.mark.parametrize(
    ("corpus", "right", "wrong"), [("scout", 0.95, 0.01), ("huric", 0.85, 0.01), ("typed", 1, 0)]
)
def test_real_operators_are_understood(shared, corpus, right, wrong):
    planner = [Path(sys.executable).with_name("shadowhound"), "plan", "-", "--local", "--json"]
    scorer = [sys.executable, shared / "commands/score.py", shared / f"commands/{corpus}.jsonl", "--"]
    score = json.loads(subprocess.run([*scorer, *planner], capture_output=True, check=True).stdout)
    assert score["right"] >= right * score["doable"]
    assert score["wrong"] <= wrong * score["cases"]


def test_the_manual_shows_what_the_grammar_does():
    manual = (Path(__file__).parents[2] / "docs/commands.md").read_text(encoding="utf-8")
    examples = re.findall(r"^\| (.+) \| (`.+`) \|$", manual, re.MULTILINE)
    assert len(examples) > 15
    for sentences, skills in examples:
        for text in sentences.split(" · "):
            steps = understand(re.sub(r" \(.+\)$", "", text)).steps
            assert fnmatch(", ".join(f"`{step.skill}`" for step in steps), skills), text
