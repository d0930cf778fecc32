"""What the brainstem's child processes need in order to call the body."""

from pathlib import Path
from typing import TYPE_CHECKING

import grpc
from msgspec import Struct

from shadowhound.environment import ClientSettings
from shadowhound.rpc.channels import open_blocking_channel

if TYPE_CHECKING:  # the children do without pydantic
    from shadowhound.settings import Settings


class BodyContact(Struct, frozen=True):
    address: str
    certs_dir: str | None
    budgets_file: str | None

    @classmethod
    def of(cls, settings: "Settings") -> "BodyContact":
        certs, budgets = settings.certs_dir, settings.budgets_file
        return cls(settings.body_address, str(certs) if certs else None, str(budgets) if budgets else None)

    @property
    def settings(self) -> ClientSettings:
        return ClientSettings(
            certs_dir=Path(self.certs_dir) if self.certs_dir else None,
            budgets_file=Path(self.budgets_file) if self.budgets_file else None,
        )

    def open_channel(self) -> grpc.Channel:
        return open_blocking_channel(self.address, self.settings)
