"""A small certificate authority, kept in a folder."""

import ipaddress
import re
import secrets
import tempfile
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from shadowhound.durable import publish_durably
from shadowhound.errors import UserError
from shadowhound.security.credentials import CA_FILE, CERT_FILE, KEY_FILE, Credentials, read_pem
from shadowhound.security.identity import Role

AUTHORITY = "authority"  # the folder beside the machines' that holds the authority's own key
AUTHORITY_DAYS = 30 * 365
# A Jetson with no clock battery wakes in 1970, and must still reach its own body.
VALID_FROM = datetime(1970, 1, 1, tzinfo=timezone.utc)
OWN_HOSTS = ("localhost", "127.0.0.1", "::1")
_LABEL = r"[a-z0-9](?:[a-z0-9-]{0,61}[a-z0-9])?"


class Authority:
    """The one in `folder`, or a new one if the folder has none."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        own = folder / AUTHORITY
        if not own.exists():
            if any(folder.glob(f"*/{CA_FILE}")):
                raise UserError(
                    f"{folder} has machines' credentials but not the authority that issued them: "
                    "run this where they were made"
                )
            _write_privately(own, _new_authority())
        try:
            self._certificate = x509.load_pem_x509_certificate(read_pem(own / CA_FILE))
            key = serialization.load_pem_private_key(read_pem(own / KEY_FILE), password=None)
        except (ValueError, TypeError):
            key = None
        if not isinstance(key, ec.EllipticCurvePrivateKey) or (
            key.public_key() != self._certificate.public_key()
        ):
            raise UserError(f"the authority in {own} is damaged: restore it, or start again in a new folder")
        self._key = key

    def issue(
        self, name: str, roles: Collection[Role], hosts: Iterable[str] = (), days: float = 3650
    ) -> Credentials:
        """A machine may serve if it has the service role or any hosts. Others can only call."""
        if not re.fullmatch(_LABEL, name) or name == AUTHORITY:
            raise UserError(f"{name!r} cannot name a machine: use lower-case letters, digits and -")
        served_at = [_host(host) for host in hosts]
        if served_at or Role.SERVICE in roles:
            served_at += map(_host, (name, f"{name}.local", *OWN_HOSTS))
        units = [
            x509.NameAttribute(x509.NameOID.ORGANIZATIONAL_UNIT_NAME, role.value)
            for role in Role
            if role in roles
        ]
        subject = x509.Name([*units, x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
        key = ec.generate_private_key(ec.SECP256R1())
        draft = _draft(subject, key, self._certificate.subject, self._key, days)
        uses = [ExtendedKeyUsageOID.CLIENT_AUTH]
        if served_at:
            uses.append(ExtendedKeyUsageOID.SERVER_AUTH)
            draft = draft.add_extension(x509.SubjectAlternativeName(dict.fromkeys(served_at)), critical=False)
        draft = draft.add_extension(x509.ExtendedKeyUsage(uses), critical=False)
        certificate = draft.sign(self._key, hashes.SHA256())
        files = {CA_FILE: _pem(self._certificate), CERT_FILE: _pem(certificate), KEY_FILE: _key_pem(key)}
        _write_privately(self.folder / name, files)
        return Credentials(self.folder / name)


def belong_together(credentials: Credentials) -> bool:
    """Whether the folder's authority issued its certificate."""
    certificate, authority = map(x509.load_pem_x509_certificate, (credentials.cert, credentials.ca))
    try:
        certificate.verify_directly_issued_by(authority)
    except (ValueError, InvalidSignature):
        return False
    return True


def _new_authority() -> dict[str, bytes]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"ShadowHound {secrets.token_hex(4)}")])
    certificate = _draft(name, key, name, key, AUTHORITY_DAYS).sign(key, hashes.SHA256())
    return {CA_FILE: _pem(certificate), KEY_FILE: _key_pem(key)}


def _draft(
    subject: x509.Name,
    key: ec.EllipticCurvePrivateKey,
    issuer: x509.Name,
    issuer_key: ec.EllipticCurvePrivateKey,
    days: float,
) -> x509.CertificateBuilder:
    is_authority = key is issuer_key
    usage = x509.KeyUsage(
        digital_signature=True,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    signed_by = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key())
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(issuer)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(VALID_FROM)
        .not_valid_after(datetime.now(timezone.utc) + timedelta(days=days))
        .add_extension(x509.BasicConstraints(is_authority, 0 if is_authority else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(signed_by, critical=False)
    )


def _host(host: str) -> x509.GeneralName:
    host = host.strip().lower().removesuffix(".")
    try:
        return x509.IPAddress(ipaddress.ip_address(host.strip("[]")))
    except ValueError:
        if len(host) <= 253 and re.fullmatch(rf"(?![0-9.]+\Z){_LABEL}(?:\.{_LABEL})*", host):
            return x509.DNSName(host)
    raise UserError(f"{host!r} is not a host name or an IP address: give it without a port")


def _pem(certificate: x509.Certificate) -> bytes:
    return certificate.public_bytes(serialization.Encoding.PEM)


def _key_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )


def _write_privately(folder: Path, files: Mapping[str, bytes]) -> None:
    """The folder appears whole or not at all, and is at no moment readable by others."""
    if folder.exists():
        raise UserError(f"{folder} already exists: delete it first to issue new credentials")
    folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir(mode=0o700)
        for name, content in files.items():
            (draft / name).touch(mode=0o600)
            (draft / name).write_bytes(content)
        publish_durably(draft, folder)
