"""Parse a sentence by commands.lark.

English words have several roles ("back" is a direction, an adjective and half of "back to"), which no lexer
can settle alone, and an Earley parser's worst case is cubic. So we search for a labelling of the words that
Lark's LALR table accepts, and hand Lark those tokens. A position is visited once for each parser stack, and
the grammar has few stacks, so the time is linear in the sentence.
"""

import contextlib
import re
import sys
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree
from lark.lexer import Lexer
from lark.parsers.lalr_analysis import Shift
from lark.parsers.lalr_parser_state import ParseConf

from shadowhound.grammar import lexicon
from shadowhound.grammar.nouns import name_ends
from shadowhound.grammar.speech import speech_ends
from shadowhound.grammar.words import Sentence

Stack = tuple[int, ...]

# The longest real plan needs about half of these. Only junk ("go 1, 1, 1, ...") needs them all.
MAX_VISITS = 2000


@dataclass(frozen=True)
class Parse:
    tree: Tree[Token]
    tokens: list[Token]  # ignored ones too; start_pos and end_pos count words


class Stuck(Exception):
    """No reading gets past this word."""

    def __init__(self, at: int) -> None:
        self.at = at


class _Labelled(Lexer):
    """Lark's lexer, for input that is tokens already."""

    def __init__(self, conf: object) -> None:
        pass

    def lex(self, tokens: Any) -> Iterator[Token]:  # type: ignore[override]
        yield from tokens


def _gap_ends(sentence: Sentence, start: int) -> list[int]:
    """A comma can be missing only before a verb."""
    here = sentence.line[sentence.offsets[start] :]
    return [start] if here.startswith("back up ") or here.partition(" ")[0] in lexicon.VERBS else []


_OPEN_CLASSES = {"NAME": name_ends, "SPEECH": speech_ends, "GAP": _gap_ends}


@cache
def _lark() -> Lark:
    """Building it takes 0.4 s, so it is saved beside the bytecode. Lark's default is the shared /tmp."""
    saved = Path(__file__).with_name("__pycache__") / f"commands.{sys.implementation.cache_tag}.lalr"
    with contextlib.suppress(OSError):  # a read-only install builds it at each start
        saved.parent.mkdir(exist_ok=True)
    return Lark.open("commands.lark", rel_to=__file__, parser="lalr", lexer=_Labelled, cache=str(saved))


@cache
def _table() -> ParseConf[Any]:
    return _lark().parse_interactive("").parser_state.parse_conf


@cache
def _patterns() -> dict[str, re.Pattern[str]]:
    return {term.name: re.compile(f"(?:{term.pattern.to_regexp()}) ") for term in _lark().terminals}


def parse(sentence: Sentence) -> Parse:
    labelled = _label(sentence)
    tree = _lark().parse([token for token, ignored in labelled if not ignored])
    return Parse(tree, [token for token, _ in labelled])


def begins_an_order(sentence: Sentence, at: int) -> bool:
    return bool(_fits(sentence, at, _expected(_table().start_state)))


def holds(sentence: Sentence, terminal: str) -> bool:
    return any(_fits(sentence, at, [terminal]) for at in range(len(sentence.words)))


def _label(sentence: Sentence) -> list[tuple[Token, bool]]:
    """The first labelling of all the words that the grammar accepts, depth first."""

    def choices(start: int, stack: Stack) -> Iterator[tuple[str, int, Stack, bool]]:
        """Words are ignored only when nothing else works."""
        for terminal, end in _fits(sentence, start, _expected(stack[-1])):
            if after := _feed(stack, terminal):
                yield terminal, end, after, False
        for terminal, end in _fits(sentence, start, _lark().lexer_conf.ignore):
            yield terminal, end, stack, True

    path: list[tuple[str, int, int, bool]] = []
    frontier = [(0, choices(0, (_table().start_state,)))]
    visited: set[tuple[int, Stack]] = set()
    while frontier and len(visited) < MAX_VISITS:
        start, remaining = frontier[-1]
        choice = next((c for c in remaining if (c[1], c[2]) not in visited), None)
        if choice is None:
            del frontier[-1], path[-1:]
            continue
        terminal, end, stack, ignored = choice
        visited.add((end, stack))
        path.append((terminal, start, end, ignored))
        if end == len(sentence.words) and _feed(stack, "$END"):
            return [
                (Token(kind, " ".join(sentence.words[a:b]), start_pos=a, end_pos=b), skip)
                for kind, a, b, skip in path
            ]
        frontier.append((end, choices(end, stack)))
    raise Stuck(max((end for end, _ in visited), default=0))


def _fits(sentence: Sentence, start: int, terminals: Iterable[str]) -> list[tuple[str, int]]:
    """The terminals that can begin at a word, with where each ends, longest first."""
    line, offsets, patterns = sentence.line, sentence.offsets, _patterns()
    fits: list[tuple[str, int]] = []
    for terminal in terminals:
        if terminal in _OPEN_CLASSES:
            fits += [(terminal, end) for end in _OPEN_CLASSES[terminal](sentence, start)]
        elif match := patterns[terminal].match(line, offsets[start]):
            fits.append((terminal, bisect_left(offsets, match.end())))
    return sorted(fits, key=lambda fit: -fit[1])


@cache
def _expected(state: int) -> list[str]:
    """Terminals that may come next, in the grammar's order, which breaks ties the same way in every run."""
    return [terminal for terminal in (*_patterns(), *_OPEN_CLASSES) if terminal in _table().states[state]]


@cache
def _feed(stack: Stack, terminal: str) -> Stack | None:
    """The parser's stack after one more token, or None if the token cannot come here."""
    table = _table()
    while terminal in table.states[stack[-1]]:
        action, argument = table.states[stack[-1]][terminal]
        if action is Shift:
            return (*stack, argument)
        stack = stack[: len(stack) - len(argument.expansion)]
        stack = (*stack, table.states[stack[-1]][argument.origin.name][1])
        if terminal == "$END" and stack[-1] == table.end_state:
            return stack
    return None
