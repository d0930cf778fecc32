"""One machine's credentials: a folder with its certificate, its key and the authority's certificate."""

import shlex
import ssl
from pathlib import Path

from shadowhound.environment import ConnectionSettings
from shadowhound.errors import UserError
from shadowhound.rpc.address import is_loopback
from shadowhound.security.identity import Identity, Role, identity_in

CA_FILE, CERT_FILE, KEY_FILE = "ca.pem", "cert.pem", "key.pem"
MAX_FILE_BYTES = 64 << 10
HOW_TO_GET_THEM = "Make credentials with `shadowhound certs`, and name their folder in SHADOWHOUND_CERTS_DIR"


class Credentials:
    """Raises UserError unless the three files are there, and the key fits the certificate."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.ca_file, self.cert_file, self.key_file = folder / CA_FILE, folder / CERT_FILE, folder / KEY_FILE
        self.ca, self.cert, self.key = map(read_pem, (self.ca_file, self.cert_file, self.key_file))
        try:  # gRPC would take anything, and then fail each connection without saying why
            self.server_context().load_verify_locations(self.ca_file)
        except ssl.SSLError:
            raise UserError(
                f"the files in {folder} are damaged, or {KEY_FILE} is not the key of {CERT_FILE}: "
                "copy the whole folder again"
            ) from None

    @property
    def identity(self) -> Identity:
        return identity_in(self.cert)

    def server_context(self) -> ssl.SSLContext:
        """For a web server, whose visitors have a token and no certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert_file, self.key_file, password="")  # never prompt for one
        return context

    def require_private_key(self) -> None:
        if self.key_file.stat().st_mode & 0o077:
            raise UserError(
                f"other users may read this machine's key: run chmod 600 {shlex.quote(str(self.key_file))}"
            )


def read_pem(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}. {HOW_TO_GET_THEM}") from None
    if len(content) > MAX_FILE_BYTES:
        raise UserError(f"{path} is over {MAX_FILE_BYTES >> 10} KiB, so it is no certificate or key")
    return content


def client_credentials(address: str, settings: ConnectionSettings) -> Credentials | None:
    """None means plain text, which never leaves this machine."""
    if address.startswith("unix:"):
        return None
    if settings.certs_dir:
        return Credentials(settings.certs_dir)
    if is_loopback(address):
        return None
    raise UserError(f"refusing to call {address} without TLS. {HOW_TO_GET_THEM}")


def server_credentials(address: str, settings: ConnectionSettings) -> Credentials | None:
    """None means plain text, which only this machine can reach."""
    if not settings.certs_dir:
        if is_loopback(address):
            return None
        raise UserError(
            f"refusing to listen on {address}: without TLS, anyone on the network could use it. "
            + HOW_TO_GET_THEM
        )
    credentials = Credentials(settings.certs_dir)
    credentials.require_private_key()
    if not credentials.identity.hosts:
        raise UserError(
            f"the certificate of {credentials.identity} is a client's, and cannot serve: issue one with "
            f"--role {Role.SERVICE.value}, or set SHADOWHOUND_CERTS_DIR=none to stay on this machine"
        )
    return credentials
