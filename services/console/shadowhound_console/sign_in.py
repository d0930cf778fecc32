"""The console's token, and the link that carries it to a browser."""

import contextlib
import os
import secrets
import tempfile

from shadowhound.errors import UserError
from shadowhound.rpc.address import is_loopback, join_address, split_address, to_call
from shadowhound.security.credentials import server_credentials
from shadowhound_console.settings import TOKEN, TOKEN_RULE, ConsoleSettings


def token_of(settings: ConsoleSettings) -> str:
    if settings.web_token:
        return settings.web_token.get_secret_value()
    path = settings.data_dir / "console" / "token"
    if not path.exists():
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:  # which only its owner can read
            print(secrets.token_urlsafe(24), file=draft, flush=True)
            os.fsync(draft.fileno())
            with contextlib.suppress(FileExistsError):  # another process was first, and its token stands
                os.link(draft.name, path)
    token = path.read_text("utf-8-sig", "replace").strip()
    if not TOKEN.fullmatch(token):
        raise UserError(f"{path}: {TOKEN_RULE}. Delete the file to have a new one made")
    return token


def url_of(address: str, settings: ConsoleSettings) -> str:
    """Where a browser finds the console that listens at `address`."""
    credentials = server_credentials(address, settings)
    if credentials is None:
        return f"http://{address}/"
    if to_call(address) != address:  # every interface: name the machine as others know it
        port = split_address(address)[1]
        address = min((join_address(host, port) for host in credentials.identity.hosts), key=is_loopback)
    return f"https://{address}/"


def link_to(address: str, settings: ConsoleSettings) -> str:
    """The token is in the fragment, which a browser sends to no server."""
    return f"{url_of(address, settings)}#token={token_of(settings)}"
