"""Client channels that come back quickly after an outage, and never send plain text beyond loopback."""

from typing import Any

import grpc

from shadowhound.environment import ConnectionSettings
from shadowhound.rpc.access import MAX_MESSAGE_BYTES
from shadowhound.rpc.address import to_call
from shadowhound.security.credentials import client_credentials


def transport_options(
    settings: ConnectionSettings, max_bytes: int = MAX_MESSAGE_BYTES
) -> list[tuple[str, Any]]:
    """What both ends of a connection set."""
    keepalive_ms = round(settings.budgets.rpc.keepalive_s * 1000)
    return [
        ("grpc.max_receive_message_length", max_bytes),
        # Pings find a peer that vanished without closing its connection, as on lost Wi-Fi.
        ("grpc.keepalive_time_ms", keepalive_ms),
        ("grpc.keepalive_timeout_ms", keepalive_ms),
        ("grpc.http2.ping_timeout_ms", keepalive_ms),
        ("grpc.http2.max_pings_without_data", 0),
    ]


def _client_options(settings: ConnectionSettings) -> list[tuple[str, Any]]:
    return [
        *transport_options(settings),
        # gRPC's own backoff grows to two minutes.
        ("grpc.initial_reconnect_backoff_ms", 100),
        ("grpc.max_reconnect_backoff_ms", round(settings.budgets.rpc.reconnect_s * 1000)),
        # The robot's traffic does not belong in a web proxy, whatever the environment says.
        ("grpc.enable_http_proxy", 0),
        # Otherwise a new channel inherits the backoff of another in the same process.
        ("grpc.use_local_subchannel_pool", 1),
    ]


def _tls(address: str, settings: ConnectionSettings) -> grpc.ChannelCredentials | None:
    own = client_credentials(address, settings)
    return grpc.ssl_channel_credentials(own.ca, own.key, own.cert) if own else None


def open_channel(address: str, settings: ConnectionSettings) -> grpc.aio.Channel:
    """Raises UserError for an address beyond loopback, unless this machine has credentials."""
    address, options = to_call(address), _client_options(settings)
    if tls := _tls(address, settings):
        return grpc.aio.secure_channel(address, tls, options)
    return grpc.aio.insecure_channel(address, options)


def open_blocking_channel(address: str, settings: ConnectionSettings) -> grpc.Channel:
    address, options = to_call(address), _client_options(settings)
    if tls := _tls(address, settings):
        return grpc.secure_channel(address, tls, options)
    return grpc.insecure_channel(address, options)


def reconnecting(settings: ConnectionSettings) -> dict[str, Any]:
    """Arguments for tenacity's `Retrying` or `AsyncRetrying`: try again, for ever, after an RPC error."""
    import tenacity  # which `shadowhound stop` does without

    return {
        "retry": tenacity.retry_if_exception_type(grpc.RpcError),
        "wait": tenacity.wait_exponential(multiplier=0.05, max=settings.budgets.rpc.reconnect_s),
    }
