"""What the robot makes of a text."""

from dataclasses import dataclass

from lark import Token

from shadowhound.grammar import lexicon, refusals
from shadowhound.grammar.interjections import is_stop
from shadowhound.grammar.meaning import Meaning
from shadowhound.grammar.parser import Stuck, holds, parse
from shadowhound.grammar.words import Declined, Sentence, split
from shadowhound.plans import Step

MAX_CHARACTERS = 2000

_MAY_END_IN_A_QUESTION_MARK = {"POLITENESS", "DESCRIBE"}
_MORE_THAN_A_STOP = lexicon.CONDITIONS | {"and", "then", "but", "after", "before", "for", "the"}
_HASTE = {"run", "hurry"}


@dataclass(frozen=True)
class Reading:
    steps: tuple[Step, ...] = ()  # empty when declined
    declined: str = ""  # a sentence that names the part not understood or not doable
    notes: tuple[str, ...] = ()  # qualifiers that the robot cannot honour, for the operator
    slowly: bool = False  # it asks for care, which holds for whoever plans
    forbids: bool = False  # the text holds a negation or a prohibition


def understand(text: str) -> Reading:
    """The steps that the text asks for, or why there are none. Never raises."""
    if is_stop(text):
        return _stop(split(text[:MAX_CHARACTERS]))
    if len(text) > MAX_CHARACTERS:
        # Unread text may forbid anything.
        return Reading(declined=f"That is longer than {MAX_CHARACTERS:,} characters.", forbids=True)
    sentence = split(text)
    try:
        return _read(sentence)
    except Stuck as stuck:
        why = refusals.explain(sentence, stuck.at)
    except Declined as declined:
        why = str(declined)
    return Reading(declined=why, slowly=holds(sentence, "SLOWLY"), forbids=refusals.forbids(sentence))


def _stop(sentence: Sentence) -> Reading:
    """A stop comes before everything else in the text, and nothing moves after it."""
    says_more = any(word in _MORE_THAN_A_STOP for word in sentence.words)
    notes = ("I took that as a stop, and nothing more.",) if says_more else ()
    return Reading((Step("nav.stop"),), notes=notes, forbids=refusals.forbids(sentence))


def _read(sentence: Sentence) -> Reading:
    parsed = parse(sentence)
    if _only_asks(parsed.tokens):
        raise Declined(f"{sentence.cite(0, len(sentence.words))} is a question, not an order.")
    meaning = Meaning(sentence)
    steps = meaning.visit(parsed.tree)
    manners = [
        token
        for token in parsed.tokens
        if token.type == "MANNER" or (token.type == "WALK" and token in _HASTE)
    ]
    notes = meaning.notes + [f'I cannot honour "{manner}", so I will move as usual.' for manner in manners]
    slowly = any(token.type == "SLOWLY" for token in parsed.tokens)
    return Reading(tuple(steps), notes=tuple(dict.fromkeys(notes)), slowly=slowly)


def _only_asks(tokens: list[Token]) -> bool:
    """Whether the text wonders ("Turn left?") rather than requests ("Can you turn left?")."""
    asks = any("?" in token for token in tokens if token.type != "SPEECH")
    requests = any(
        token.type in _MAY_END_IN_A_QUESTION_MARK or token.startswith(("why", "would")) for token in tokens
    )
    return asks and not requests
