"""host:port addresses."""

import ipaddress
from urllib.parse import urlsplit


def split_address(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port is not None and parts.netloc == address and "@" not in address:
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise ValueError("expected host:port, such as 127.0.0.1:50051")


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_loopback(address: str) -> bool:
    host, _ = split_address(address)
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def to_call(address: str) -> str:
    """Where to call a service that listens at `address`, which may mean all of this machine's interfaces."""
    host, _, port = address.rpartition(":")
    return {"0.0.0.0": f"127.0.0.1:{port}", "[::]": f"localhost:{port}"}.get(host, address)


def checked_address(address: str) -> str:
    split_address(address)
    return address


def checked_host(host: str) -> str:
    try:
        return split_address(join_address(host, 0))[0]
    except ValueError:
        raise ValueError("expected a name or an address with no port, such as 0.0.0.0") from None
