"""From a parse tree to steps: one method for each rule of commands.lark that means something."""

import math
from typing import Any

from lark import Token, Tree
from lark.visitors import Interpreter

from shadowhound.grammar import lexicon
from shadowhound.grammar.amounts import amount, number
from shadowhound.grammar.motion import Part, Unclear, motion_steps
from shadowhound.grammar.words import Declined, Sentence
from shadowhound.plans import Step

Node = Tree[Token]

MAX_REPEATS = 10
_TIMES = {"once": 1, "twice": 2, "thrice": 3}
_PLAIN_SKILLS = {"STOP": "nav.stop", "DESCRIBE": "perception.describe", "LISTEN": "voice.listen"}
_REPEATABLE = {"motion", "gesture", "snapshot", "speak"}


class Meaning(Interpreter[Token, list[Step]]):
    """Reads one sentence, in spoken order, gathering notes on the way."""

    def __init__(self, sentence: Sentence) -> None:
        self.sentence = sentence
        self.notes: list[str] = []
        self._last_found = ""  # what "it" stands for
        self._orders = 0

    def start(self, tree: Node) -> list[Step]:
        self._orders = len(list(tree.find_data("order")))
        steps: list[Step] = []
        for at, child in enumerate(tree.children):
            if isinstance(child, Tree):
                new = self.visit(child)
                if steps and tree.children[at - 1] == "," and steps[-1].skill == new[0].skill == "nav.rotate":
                    self._check_not_restated(tree.children[at - 2], child)
                steps += new
        return steps

    def swapped(self, tree: Node) -> list[Step]:
        said_first, said_second = _branches(tree)
        return self.visit(said_second) + self.visit(said_first)

    but_first = swapped

    def order(self, tree: Node) -> list[Step]:
        command, *times = _branches(tree)
        steps = self.visit(command)
        if command.data == "motion" and len(steps) > 1 and self._orders > 1:
            raise Declined(f'I cannot tell where {self._cite(command)} fits: put "then" between the moves.')
        if not times:
            return steps
        count = self._count(_leaves(times[0])[0])
        if command.data == "patrol" and "laps" not in steps[0].args:
            return [Step("nav.patrol", {**steps[0].args, "laps": count})]
        if self._orders > 1 or len(steps) > 1:
            raise Declined(f"I cannot tell which orders {self._cite(times[0])} applies to.")
        if command.data not in _REPEATABLE or count > MAX_REPEATS:
            raise Declined(f"I cannot repeat {self._cite(command)} as in {self._cite(times[0])}.")
        return [Step(steps[0].skill, dict(steps[0].args)) for _ in range(count)]

    def motion(self, tree: Node) -> list[Step]:
        parts: list[Part] = []
        for child in tree.children:
            if isinstance(child, Token):
                # "Keep turning left" has no end unless it says how far.
                parts += [child.type, "HEDGE"] if child.startswith(("keep", "continue")) else [child.type]
            elif child.data == "aim":
                parts.append("AIM")
                self.notes.append(f"I cannot honour {self._cite(child)}, so I will go by the amount alone.")
            else:
                parts.append(amount(child))
        try:
            return motion_steps(parts)
        except Unclear as why:
            raise Declined(f"{self._cite(tree)} {why}.") from None

    def go_to(self, tree: Node) -> list[Step]:
        onward = [branch for branch in _branches(tree) if branch.data == "onward"]
        first: Node = Tree("go_to", tree.children[: len(tree.children) - len(onward)])
        places = ["home"] if _token(tree, "HOME") else map(self._target, [first, *onward])
        return [Step("nav.goto", {"place": place}) for place in places]

    def go_to_point(self, tree: Node) -> list[Step]:
        pair = _token(tree, "PAIR")
        x, y = map(number, pair.split(",") if pair else _tokens(tree, "NUMBER"))
        args = {"x": x, "y": y}
        for heading in map(amount, _branches(tree)):
            if heading.kind != "angle":
                raise Declined(f"The heading in {self._cite(tree)} needs degrees or radians.")
            args["yaw"] = math.radians(heading.size)
        return [Step("nav.goto", args)]

    def find(self, tree: Node) -> list[Step]:
        self._last_found = self._target(tree)
        return [Step("nav.find", {"target": self._last_found})]

    def search(self, tree: Node) -> list[Step]:
        place, *sought = _branches(tree)
        return [Step("nav.goto", {"place": self._name(place)}), *self.find(Tree("find", list(sought)))]

    def follow(self, tree: Node) -> list[Step]:
        if not self._last_found and _token(tree, "IT") in ("him", "her", "them"):
            self._last_found = "person"
        target = self._target(tree)
        noun = target.split(" of ")[0].split()[-1]
        if noun in lexicon.WAYS:
            raise Declined(f"I cannot do {self._cite(tree)}: I follow only things that move.")
        if noun in lexicon.PEOPLE and target != "person":
            self.notes.append(
                f'I cannot tell "{target}" from other people, so I will follow the person I see.'
            )
            target = "person"
        return [Step("nav.follow", {"target": target})]

    def explore(self, tree: Node) -> list[Step]:
        self.notes += [f"I cannot keep to {self._cite(area)} while exploring." for area in _branches(tree)]
        return [Step("nav.explore")]

    def patrol(self, tree: Node) -> list[Step]:
        args: dict[str, Any] = {}
        if places := [self._name(place) for place in _branches(tree)]:
            args["places"] = places
        if laps := _token(tree, "LAPS"):
            args["laps"] = self._count(laps)
        return [Step("nav.patrol", args)]

    def mark_place(self, tree: Node) -> list[Step]:
        return [Step("memory.mark_place", {"name": self._target(tree)})]

    def anchor(self, tree: Node) -> list[Step]:
        # Anchoring moves every place and keep-out zone, so a passing remark must not do it.
        if self._orders > 1 or "?" in self.sentence.words:
            raise Declined(f"To set my position, say {self._cite(tree)} on its own.")
        return [Step("memory.anchor", {"place": self._target(tree)})]

    def detect(self, tree: Node) -> list[Step]:
        anything = len(tree.children) == 1 or _token(tree, "OBJECTS")
        return [Step("perception.detect", {} if anything else {"target": self._target(tree)})]

    def snapshot(self, tree: Node) -> list[Step]:
        self.notes += [
            f"I cannot aim for a picture {self._cite(of)}: it will show what is ahead."
            for of in _branches(tree)
        ]
        return [Step("perception.snapshot")]

    def speak(self, tree: Node) -> list[Step]:
        return [Step("voice.speak", {"text": self._verbatim(tree.children[-1])})]

    def report(self, tree: Node) -> list[Step]:
        return [Step("util.report", {"text": self._verbatim(tree.children[-1])})]

    def wait(self, tree: Node) -> list[Step]:
        first, *rest = map(amount, _branches(tree))
        total = first.plus(rest[0]) if rest else first
        if total is None or total.kind != "time" or total.size < 0:
            raise Declined(f"{self._cite(tree)} needs one length of time, such as 5 seconds.")
        return [Step("util.wait", {"seconds": total.size})]

    delay = wait

    def plain(self, tree: Node) -> list[Step]:
        return [Step(_PLAIN_SKILLS[_leaves(tree)[0].type])]

    def gesture(self, tree: Node) -> list[Step]:
        return [Step(f"body.{_leaves(tree)[0].type.lower()}")]

    def _check_not_restated(self, turn: Node | Token, next_turn: Node) -> None:
        """In "turn left, left 45 degrees", the second turn may only spell out the first."""
        if (
            isinstance(turn, Tree)
            and not any(turn.find_data("amount"))
            and any(next_turn.find_data("amount"))
        ):
            raise Declined(
                f'{self._cite(next_turn)} may be a second turn or not: put "then" between two turns.'
            )

    def _target(self, tree: Node) -> str:
        """The one thing that a command is about. Its qualifiers become a note."""
        branches = _branches(tree)
        if qualifiers := [branch for branch in branches if branch.data != "thing"]:
            self._cannot_honour(Tree("qualifiers", list(qualifiers)))
        if _token(tree, "ME"):
            return "person"
        if pronoun := _token(tree, "IT"):
            if not self._last_found:
                raise Declined(f'I do not know what "{pronoun}" stands for in {self._cite(tree)}.')
            return self._last_found
        return self._name(branches[0])

    def _name(self, thing: Node) -> str:
        tokens = _leaves(thing)
        while tokens[0].type != "NAME":
            dropped = tokens.pop(0)
            if dropped.type == "NEAREST":
                self._cannot_honour(dropped)
        name = " ".join(self._spelling(token) for token in tokens)
        return " ".join(name.lower().split())

    def _spelling(self, token: Token) -> str:
        """The token's words, but with "2b" in one piece and a quotation opened."""
        labelled = any(character.isdigit() for character in token)
        return self._verbatim(token) if labelled or token == '"' else token.value

    def _verbatim(self, node: Node | Token) -> str:
        text = self.sentence.quote(*_span(node))
        text = text[1:-1].strip() if node == '"' else text
        if not text:
            raise Declined("There is nothing between the quotation marks.")
        return text

    def _count(self, token: Token) -> int:
        """Of "twice", "three more times" or "2 laps"."""
        count = _TIMES.get(token.split()[0]) or int(number(token.rpartition(" ")[0].removesuffix(" more")))
        if count < 1:
            raise Declined(f"{self._cite(token)} leaves nothing to do.")
        return count

    def _cannot_honour(self, node: Node | Token) -> None:
        self.notes.append(f"I cannot honour {self._cite(node)}, so I will go by the name alone.")

    def _cite(self, node: Node | Token) -> str:
        return self.sentence.cite(*_span(node))


def _branches(tree: Node) -> list[Node]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _tokens(tree: Node, terminal: str) -> list[Token]:
    return [child for child in tree.children if isinstance(child, Token) and child.type == terminal]


def _token(tree: Node, terminal: str) -> Token | None:
    return next(iter(_tokens(tree, terminal)), None)


def _leaves(node: Node | Token) -> list[Token]:
    return [node] if isinstance(node, Token) else [leaf for child in node.children for leaf in _leaves(child)]


def _span(node: Node | Token) -> tuple[int, int]:
    leaves = _leaves(node)
    return leaves[0].start_pos or 0, leaves[-1].end_pos or 0
