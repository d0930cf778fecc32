"""What the language adapter's curation, training and gate share."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from shadowhound.skills.catalogue import InvalidPlan, load_catalogue, step_of
from shadowhound_nightly.results import Pair


def wording(text: str) -> str:
    """The same for two orders that differ only in capitals, spacing or a full stop."""
    return " ".join(text.casefold().replace(", ", " ").split()).strip(".! ")


def refusal_set() -> list[str]:
    lines = Path(__file__).with_name("refusals.txt").read_text("utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def teachable(pairs: Iterable[Pair]) -> list[Pair]:
    """Those that this machine's catalogue lets a model ask for, with arguments in their schema's order."""
    catalogue, kept = load_catalogue(), []
    offered = {spec.name for spec in catalogue.offered()}
    for pair in pairs:
        with contextlib.suppress(InvalidPlan):
            if all(step.skill in offered for step in pair.steps):
                kept.append(
                    Pair(pair.text, [step_of(catalogue.check(step)) for step in pair.steps], pair.source)
                )
    return kept
