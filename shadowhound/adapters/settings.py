"""The settings that decide which bundles a robot accepts."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator
from pydantic_settings import NoDecode

from shadowhound.environment import comma_separated
from shadowhound.settings import Settings

PUBLIC_KEY_FILE = Path("nightly", "signing.pub")  # in the data directory


def _public_key(text: str) -> str:
    if len(text) != 64 or not set(text.lower()) <= set("0123456789abcdef"):
        raise ValueError("expected 64 hexadecimal digits, as `shadowhound nightly key` prints")
    return text.lower()


PublicKey = Annotated[str, AfterValidator(_public_key)]


class AdapterSettings(Settings):
    nightly_keys: Annotated[tuple[PublicKey, ...], NoDecode, BeforeValidator(comma_separated)] = ()
    local_model: str | None = None  # the small on-board model: a hub name or a folder

    def trusted_keys(self) -> tuple[str, ...]:
        """Those that are set or, if none is, that of a night run in this same data directory."""
        own = self.data_dir / PUBLIC_KEY_FILE
        return self.nightly_keys or (tuple(own.read_text("ascii", "replace").split()) if own.exists() else ())
