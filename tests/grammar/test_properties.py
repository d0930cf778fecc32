"""Plans survive being put into words, and no text makes the grammar fail or invent a motion."""

import json
import math
import re
from importlib.resources import files
from unicodedata import normalize

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lark import Lark

from shadowhound.grammar import MAX_CHARACTERS, parser, understand
from shadowhound.plans import Step

GRAMMAR = (files("shadowhound.grammar") / "commands.lark").read_text(encoding="utf-8")
VOCABULARY = sorted({word.strip() for word in re.findall(r'"([^"\\\n]+)"', GRAMMAR)})
SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
)
SMALL = [*SMALL.split(), "seventeen", "eighteen", "nineteen"]
TENS = ["", "", "twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]

seeded = settings(derandomize=True, deadline=None, max_examples=300)
one_of = st.sampled_from


def in_words(n, hyphen=" ", conjunction=" and "):
    if n < 20:
        return SMALL[n]
    if n < 100:
        return TENS[n // 10] + (hyphen + SMALL[n % 10] if n % 10 else "")
    size, name = (100, "hundred") if n < 1000 else (1000, "thousand")
    rest = conjunction + in_words(n % size, hyphen, conjunction) if n % size else ""
    return f"{in_words(n // size)} {name}{rest}"


@st.composite
def numbers(draw):
    n = draw(st.integers(1, 999))
    words = in_words(n, draw(one_of(" -")), draw(one_of([" ", " and "])))
    forms = [(str(n), n), (words, n), (f"{n}.25", n + 0.25), (f"{n},5", n + 0.5)]
    return draw(one_of([*forms, (f"{words} and a half", n + 0.5), (f"{words} point seven", n + 0.7)]))


@st.composite
def motions(draw):
    said, count = draw(numbers())
    if draw(st.booleans()):
        verb, skill = draw(one_of(["walk", "move", "go", ""])), "nav.walk"
        unit, scale = draw(
            one_of([("m", 1), ("metres", 1), ("cm", 0.01), ("feet", 0.3048), ("inches", 0.0254)])
        )
        ways = [("forward", "forward_m", 1), ("back", "forward_m", -1), ("left", "left_m", 1)]
        way, argument, sign = draw(one_of([*ways, ("to your right", "left_m", -1)]))
    else:
        verb, skill, argument = draw(one_of(["turn", "rotate", ""])), "nav.rotate", "degrees"
        unit, scale = draw(one_of([("degrees", 1), ("°", 1), ("radians", 180 / math.pi)]))
        way, sign = draw(one_of([("left", 1), ("right", -1), ("clockwise", -1), ("anticlockwise", 1)]))
    parts = draw(st.permutations([way, f"{draw(one_of(['', 'about ', 'uh ']))}{said} {unit}"]))
    return " ".join([verb, *parts]), Step(skill, {argument: pytest.approx(sign * count * scale)})


nonsense = st.from_regex(r"[bdgkz][aou][bdgkz][aou]x", fullmatch=True)
orders = st.one_of(
    motions(),
    nonsense.map(lambda name: (f"go to the {name}", Step("nav.goto", {"place": name}))),
    nonsense.map(lambda name: (f"look for a red {name}", Step("nav.find", {"target": f"red {name}"}))),
    numbers().map(lambda n: (f"wait {n[0]} seconds", Step("util.wait", {"seconds": pytest.approx(n[1])}))),
    one_of([("sit down", Step("body.sit")), ("take a picture", Step("perception.snapshot"))]),
)
links = one_of([", ", " then ", ", and then ", ". ", "; ", ", after that "])


@seeded
@given(
    st.lists(st.tuples(orders, links), min_size=1, max_size=5), one_of(["", "please ", "ok robot, can you "])
)
def test_a_plan_put_into_words_is_read_back(plan, opening):
    text = opening + "".join(said + link for (said, _), link in plan[:-1]) + plan[-1][0][0]
    for spelling in (text, text.upper()):
        assert list(understand(spelling).steps) == [step for (_, step), _ in plan]


def test_whole_numbers_in_words_have_their_value():
    for n in [*range(1100), *range(1100, 99_999, 997)]:
        assert understand(f"wait {in_words(n)} seconds").steps == (Step("util.wait", {"seconds": n}),)


@seeded
@given(orders, one_of(["not", "never", "don't", "if", "unless", "until", "without"]), st.data())
def test_a_negation_or_condition_anywhere_leaves_no_steps(order, spoiler, data):
    words = order[0].split()
    words.insert(data.draw(st.integers(0, len(words))), spoiler)
    assert understand(" ".join(words)).steps == ()


@seeded
@given(motions(), nonsense, st.data())
def test_an_unknown_word_anywhere_in_a_motion_leaves_no_steps(motion, unknown, data):
    words = motion[0].split()
    words.insert(data.draw(st.integers(0, len(words))), unknown)
    reading = understand(" ".join(words))
    assert reading.steps == ()
    assert unknown in reading.declined


@seeded
@given(one_of(["find the", "follow the", "go to the"]), one_of(["toy", "red garden", "kitchen"]), nonsense)
def test_any_word_can_end_a_name_of_two_nouns(verb, noun, unknown):
    (step,) = understand(f"{verb} {noun} {unknown}").steps
    assert [*step.args.values()] == [f"{noun} {unknown}"]


@seeded
@given(orders, links | st.just(" and "), nonsense, one_of(["", " it", " the door"]))
def test_an_unknown_second_order_is_named_and_spoils_the_first(order, link, verb, rest):
    reading = understand(order[0] + link + verb + rest)
    assert reading.steps == ()
    assert verb + rest in reading.declined


@seeded
@given(st.text(st.characters(categories=["L", "N", "P", "S"], exclude_characters='"“”'), min_size=1))
def test_quoted_text_is_spoken_as_written(text):
    assert understand(f'say "{text}"').steps == (Step("voice.speak", {"text": normalize("NFC", text)}),)


@settings(seeded, max_examples=1500)
@given(
    st.text()
    | st.lists(one_of(VOCABULARY) | one_of(["2", "-1.5", "1,5", "90", '"x"']), max_size=8).map(" ".join)
)
def test_any_text_gives_either_steps_or_one_line_that_says_why_not(text):
    reading = understand(text)
    assert bool(reading.steps) != bool(reading.declined)
    assert reading.declined.isprintable()
    json.dumps([step.args for step in reading.steps], allow_nan=False)


@pytest.mark.parametrize(
    "order", ["sit,", "go to the big shed, ", "uh please turn to the left 5 degrees and then "]
)
def test_the_longest_plan_is_within_reach_of_the_search(order):
    count = (MAX_CHARACTERS - len("sit")) // len(order)
    assert len(understand(order * count + "sit").steps) == count + 1


@pytest.mark.parametrize("repeated", ["1, ", ", ", "go ", "s ", "no ", "left 1 m, ", "'a ", "9"])
def test_junk_at_the_size_limit_is_declined_after_bounded_work(monkeypatch, repeated):
    moves = []
    monkeypatch.setattr(parser, "_feed", lambda *move, feed=parser._feed: moves.append(move) or feed(*move))
    assert understand(("go " + repeated * MAX_CHARACTERS)[: MAX_CHARACTERS - 2] + " @").declined
    assert 0 < len(moves) < 5 * parser.MAX_VISITS


def test_the_grammar_leaves_no_choice_to_the_parser_generator(caplog):
    """Lark settles a shift/reduce conflict by shifting, which would hide sentences from the search."""
    with caplog.at_level("DEBUG", logger="lark"):
        Lark(GRAMMAR, parser="lalr", debug=True)
    assert "conflict" not in caplog.text
