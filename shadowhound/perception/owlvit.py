"""OWL-ViT, which looks for any phrase."""

from collections.abc import Sequence
from functools import cached_property

from shadowhound.awareness.objects import plain_name
from shadowhound.perception.box import WHOLE, Box
from shadowhound.perception.colour import COLOURS
from shadowhound.perception.detector import Picture, Spotted, strongest
from shadowhound.pretrained import Pretrained

# What it reports unasked. They are also rivals: given one phrase alone, it finds it everywhere.
EVERYDAY = (
    *("person", "cat", "dog", "ball", "box", "chair", "sofa", "table", "bed", "door"),
    *("plant", "bottle", "cup", "shoe", "bag", "book", "laptop", "television"),
)
UNASKED = 2.0  # times the threshold, for a thing that nobody is looking for
SAME_PLACE = 0.5  # of two boxes that overlap more, the weaker is the same thing by another name
MAX_PHRASE_TOKENS = 16  # all that the model takes


def _rivals(phrase: str) -> list[str]:
    """For a thing of one colour, the same in every other colour, and a box of that colour."""
    colour, _, thing = phrase.partition(" ")
    if not thing or colour not in (*COLOURS, "black", "white", "brown", "pink", "grey"):
        return []
    return [f"{other} {thing}" for other in (*COLOURS, "black", "white")] + [f"{colour} box"]


def phrases_for(wanted: Sequence[str]) -> list[str]:
    asked = [plain_name(target) for target in wanted]
    # A plain "ball" would take the very boxes that "red ball" is meant to have.
    nouns = {phrase.rpartition(" ")[2] for phrase in asked}
    rivals = [rival for phrase in asked for rival in _rivals(phrase)]
    return list(dict.fromkeys([*asked, *rivals, *(thing for thing in EVERYDAY if thing not in nouns)]))


class OwlVitDetector:
    name = "owlvit"
    slow = True
    smallest = 1 / 24
    labels: Sequence[str] | None = None

    def __init__(self, model: str, threshold: float) -> None:
        self._name, self._threshold = model, threshold

    @cached_property
    def _owl(self) -> Pretrained:
        return Pretrained("AutoModelForZeroShotObjectDetection", self._name)

    def detect(self, picture: Picture, wanted: Sequence[str]) -> list[Spotted]:
        phrases = phrases_for(wanted)
        inputs = self._owl.inputs(
            images=picture.image,
            text=[[f"a photo of a {phrase}" for phrase in phrases]],
            padding="max_length",
            truncation=True,
            max_length=MAX_PHRASE_TOKENS,
        )
        outputs = self._owl.model(**inputs)
        scores, best = outputs.logits[0].float().sigmoid().max(dim=-1)
        spotted = []
        for index in (scores >= self._threshold).nonzero().ravel().tolist():
            x, y, width, height = outputs.pred_boxes[0, index].tolist()
            box = Box(x - width / 2, y - height / 2, x + width / 2, y + height / 2).within(WHOLE)
            # Its scores run far lower than other detectors', so the threshold is made one half.
            confidence = float(scores[index] / (scores[index] + self._threshold))
            spotted.append(Spotted(phrases[best[index]], confidence, box))
        asked, sure = set(map(plain_name, wanted)), UNASKED / (UNASKED + 1)
        kept = strongest(spotted, SAME_PLACE, by_label=False)
        return [thing for thing in kept if thing.label in asked or thing.confidence >= sure]
