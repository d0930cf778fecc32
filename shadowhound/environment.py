"""The environment and `.env`, and the few settings that a client needs from them.

pydantic takes longer to import than gRPC, and `shadowhound stop` must not wait for it. Nor may a mistake
in some service's setting keep a stop from being sent. So clients read only these, and `Settings` the rest.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from dotenv import dotenv_values
from dotenv.parser import parse_stream

from shadowhound.budgets import Budgets, load_budgets
from shadowhound.errors import UserError
from shadowhound.rpc.address import checked_address

PREFIX = "SHADOWHOUND_"
ENV_FILE = ".env"
ENCODING = "utf-8-sig"
MAX_FILE_BYTES = 256 << 10


def check_env_file(path: Path) -> None:
    """dotenv skips a line that it cannot read, and that line may be a speed limit."""
    try:
        if not path.is_file():
            return
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path}: larger than the limit of {MAX_FILE_BYTES >> 10} KiB")
        with path.open(encoding=ENCODING) as lines:
            for binding in parse_stream(lines):
                if binding.error or (binding.key and binding.value is None):
                    text = binding.original.string
                    line = binding.original.line + text.removesuffix(text.lstrip()).count("\n")
                    raise UserError(f"{path}, line {line}: expected NAME=value, with any quotes closed")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


def variables_in_file() -> dict[str, str | None]:
    check_env_file(Path(ENV_FILE))
    return dotenv_values(ENV_FILE, encoding=ENCODING)


def variables_given() -> dict[str, str]:
    """By their names in capitals. The environment beats the file, and an empty value is none."""
    given = (*variables_in_file().items(), *os.environ.items())
    return {name.upper(): value for name, value in given if value}


def user_path(path: str | Path) -> Path:
    return Path(os.path.expanduser(Path(path))).absolute()  # noqa: PTH111 (Path's raises for an unknown user)


def unless_none(value: Any) -> Any:
    """The word "none" switches off, in the environment, what the file has set."""
    return None if isinstance(value, str) and value.strip().lower() == "none" else value


def comma_separated(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    return [part.strip() for part in value.split(",") if part.strip()] if unless_none(value) else []


class ConnectionSettings(Protocol):
    """What it takes to call a service. `ClientSettings` and `Settings` both have it."""

    @property
    def brainstem_address(self) -> str: ...
    @property
    def certs_dir(self) -> Path | None: ...
    @property
    def budgets(self) -> Budgets: ...


@dataclass(frozen=True)
class ClientSettings:
    brainstem_address: str = "127.0.0.1:50051"
    cortex_addresses: tuple[str, ...] = ("127.0.0.1:50052",)  # unchecked, lest a bad one hold up a stop
    data_dir: Path = Path("data")
    certs_dir: Path | None = None
    budgets_file: Path | None = None

    @property
    def budgets(self) -> Budgets:
        return load_budgets(self.budgets_file)


# For each field: its variable, after the prefix, and what reads that.
_READERS: dict[str, tuple[str, Callable[[str], object]]] = {
    "brainstem_address": ("BRAINSTEM_ADDRESS", checked_address),
    "cortex_addresses": ("CORTEX_ADDRESSES", lambda text: tuple(comma_separated(text))),
    "data_dir": ("DATA_DIR", user_path),
    "certs_dir": ("CERTS_DIR", lambda text: unless_none(text) and user_path(text)),
    "budgets_file": ("BUDGETS", user_path),
}


def load_client_settings() -> ClientSettings:
    given = variables_given()
    values: dict[str, Any] = {"data_dir": user_path(ClientSettings.data_dir)}
    for field, (name, read) in _READERS.items():
        if text := given.get(PREFIX + name):
            try:
                values[field] = read(text.strip())
            except ValueError as error:
                raise UserError(f"{PREFIX}{name}: {error}") from None
    return ClientSettings(**values)
