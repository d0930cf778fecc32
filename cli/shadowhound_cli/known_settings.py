"""Each service's settings, and catching a misspelt one."""

import difflib
import importlib

from shadowhound.environment import PREFIX, variables_given
from shadowhound.errors import UserError
from shadowhound.settings import Settings

SERVICES = ("brainstem", "cortex", "avatar", "logger", "bridge", "console", "nightly")


def settings_of(service: str) -> type[Settings]:
    module = importlib.import_module(f"shadowhound_{service}.settings")
    kind: type[Settings] = getattr(module, f"{service.title()}Settings")
    return kind


def known_variables() -> set[str]:
    return {variable for service in SERVICES for variable in settings_of(service).variables().values()}


def refuse_unknown_settings() -> None:
    """A misspelt speed limit must not be a limit that silently does not apply."""
    if ours := {name for name in variables_given() if name.startswith(PREFIX)}:
        known = known_variables()
        for name in sorted(ours - known):
            nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.8)
            raise UserError(f"{name} is not a setting" + (f": did you mean {nearest[0]}?" if nearest else ""))
