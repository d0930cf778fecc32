"""Where the name of a thing can end, when its words may be ones that the grammar has never seen."""

from shadowhound.grammar import lexicon
from shadowhound.grammar.numbers import NUMBER_WORDS
from shadowhound.grammar.words import Sentence

MAX_ADJECTIVES = 4
MAX_NOUNS = 3  # "tv remote controller"
_INTRODUCERS = lexicon.DETERMINERS | {"of", "nearest", "closest"}


def name_ends(sentence: Sentence, start: int) -> list[int]:
    """A name is adjectives, then nouns, then perhaps a label: "big red fire door 2"."""
    words = sentence.words[start : start + MAX_ADJECTIVES + MAX_NOUNS + 3]
    if words[:1] == ['"']:
        return [start + 1]

    first_noun = 0
    while first_noun < MAX_ADJECTIVES and _describes(words, first_noun):
        first_noun += 1
    # After "the" or an adjective, even a verb is part of a name: "the open door", "my watch".
    introduced = first_noun > 0 or sentence.words[start - 1] in _INTRODUCERS

    end = first_noun
    for word in words[first_noun : first_noun + MAX_NOUNS]:
        if not _may_name(word):
            break
        leads = end == first_noun
        if not leads and _calls_the_robot(sentence, start + end):
            break
        if end == first_noun + 2 and words[end - 1] not in lexicon.INNER_NOUNS:
            break  # the last two words are as likely a verb and its object
        bare_noun = word not in lexicon.VERBS and not word.endswith("ly")  # "living room"
        if _acts(word) and not (leads and (introduced or bare_noun)):
            end += not leads and word in lexicon.VERBAL_NOUNS
            break
        end += 1

    if end == 0 or words[end - 1] in lexicon.SIDES | lexicon.ABSTRACT_NOUNS or words[0] == "way":
        return []
    labelled = end
    while labelled < min(len(words), end + 2) and _labels(words[labelled]):
        labelled += 1
    return [start + n for n in range(labelled, end - 1, -1)]


def _calls_the_robot(sentence: Sentence, at: int) -> bool:
    """Of a word after a noun: "ball Rex", but not "t rex" or "Land Rover"."""
    noun, word = sentence.quote(at - 1, at), sentence.quote(at, at + 1)
    return len(noun) > 1 and noun.islower() and not lexicon.DOG_NAMES.isdisjoint({word, word.lower()})


def _describes(words: list[str], at: int) -> bool:
    if words[at : at + 1] == ["and"]:  # "black and white"
        return 0 < at < len(words) - 1 and {words[at - 1], words[at + 1]} <= lexicon.COLOURS
    return at < len(words) and (words[at] in lexicon.ADJECTIVES or _possessive(words[at]))


def _possessive(word: str) -> bool:
    return word.endswith("'s") and _may_name(word)


def _may_name(word: str) -> bool:
    closed = word in lexicon.FUNCTION_WORDS or word in NUMBER_WORDS or word in lexicon.SIDES
    return word[0].isalpha() and not closed and not lexicon.negates(word)


def _acts(word: str) -> bool:
    """Whether the word, after a noun, would more likely say something new than go on naming."""
    if word in lexicon.VERBS or word == "robot":
        return True
    return (
        len(word) > 4 and word.endswith(("ly", "ing", "ed", "ify", "ize")) and word not in lexicon.LOOKALIKES
    )


def _labels(word: str) -> bool:
    return word.isdecimal() or word in NUMBER_WORDS or (len(word) == 1 and word.isalpha())
