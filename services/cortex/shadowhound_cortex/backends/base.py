"""What the cortex needs of a model."""

from abc import ABC, abstractmethod

import httpx2

from shadowhound.language.prompt import Briefing
from shadowhound.language.replies import Completion, ModelError
from shadowhound.v1.adapters_pb2 import LoadReply

HOSTED_WINDOW = 32_768  # tokens: less than any cloud model's, and it bounds the bill


class BusyError(ModelError):
    """The same request may work in a moment."""

    def __init__(self, message: str, retry_after: str | None = None) -> None:
        super().__init__(message)
        self.retry_after_s = float(retry_after) if retry_after and retry_after.isdecimal() else 0.0


def http_error(host: str, status: int, message: str, retry_after: str | None) -> ModelError:
    if status in (401, 403):
        # The server's own words quote part of the key.
        return ModelError(f"{host} answered {status}: its key is missing, wrong or not allowed this model")
    message = f"{host} answered {status}: {message}"
    passing = status in (408, 409, 429) or status >= 500
    return BusyError(message, retry_after) if passing else ModelError(message)


def connection_error(host: str, cause: BaseException | None) -> ModelError:
    if isinstance(cause, httpx2.ConnectError):
        return ModelError(f"cannot reach {host}: {cause}")
    return BusyError(f"{host} dropped the connection")


class Backend(ABC):
    untrusted = False  # the grammar outranks it, and its plans need the operator's yes

    @abstractmethod
    async def complete(self, briefing: Briefing) -> Completion:
        """Ask the model. The caller keeps the deadline, and cancelling this stops the model's work."""

    async def prepare(self) -> None:  # noqa: B027
        """Do ahead of time what would slow the first request. Raises as `complete` does."""

    def load(self, robot_id: str, version: int) -> LoadReply:
        """Begin loading the LoRA in one of a robot's bundles, and say how that is going."""
        return LoadReply(state=LoadReply.NOT_ON_BOARD)

    @abstractmethod
    async def close(self) -> None: ...
