"""The night's Ed25519 signing key. A public key is written as 64 hexadecimal digits."""

import contextlib
import os
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from shadowhound.adapters.settings import PUBLIC_KEY_FILE
from shadowhound.durable import write_durably
from shadowhound.errors import UserError


def public_key(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def signing_key(data_dir: Path) -> Ed25519PrivateKey:
    """This machine's key, made at first use in a folder that only its owner can enter."""
    path = data_dir / PUBLIC_KEY_FILE.parent / "private" / "signing.pem"
    if not path.exists():
        _make_key(path)
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise UserError(f"{path} is not an unencrypted Ed25519 key in PEM format")
    # Written only when it is wrong, since a night and `serve nightly` call this side by side.
    public, line = data_dir / PUBLIC_KEY_FILE, f"{public_key(key)}\n".encode()
    if not public.exists() or public.read_bytes() != line:
        write_durably(public, line)
    return key


def _make_key(path: Path) -> None:
    pem = Ed25519PrivateKey.generate().private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    draft = path.with_name(f"draft-{os.getpid()}")
    write_durably(draft, pem)
    draft.chmod(0o600)
    with contextlib.suppress(FileExistsError):
        os.link(draft, path)  # unlike a rename, this never replaces a key that robots already trust
    draft.unlink()
