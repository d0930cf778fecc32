"""Reasoning without a model: the grammar's reading, checked like any other plan."""

from shadowhound.grammar import Reading
from shadowhound.missions.decision import Decision
from shadowhound.skills.catalogue import Catalogue, InvalidPlan


def decide_locally(reading: Reading, catalogue: Catalogue) -> Decision:
    if not reading.steps:
        return Decision("undecided", "local", message=reading.declined)
    try:
        skills = catalogue.check_plan(reading.steps)
    except InvalidPlan as error:
        return Decision("undecided", "local", message=f"That cannot be done: {error}.")
    return Decision("plan", "local", skills, notes=reading.notes)
