"""Running a gRPC service, behind the gate, with health checks and reflection."""

import contextlib
from collections.abc import AsyncIterator, Callable, Mapping

import grpc
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from shadowhound.errors import UserError
from shadowhound.rpc.access import largest_request
from shadowhound.rpc.channels import transport_options
from shadowhound.rpc.gate import Gate
from shadowhound.security.credentials import server_credentials
from shadowhound.settings import Settings

MAX_STREAMS = 512  # on one connection: more than the rules let a client hold, so that its stop gets one
MAX_WAITING_CALLS = 1 << 20

log = structlog.get_logger()


@contextlib.asynccontextmanager
async def listening(
    address: str, settings: Settings, services: Mapping[str, Callable[[grpc.aio.Server], None]]
) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address, with the real port if 0 was asked for.

    `services` maps each service's full name to a function that adds its servicer to the server.
    """
    own = server_credentials(address, settings)
    served = [*services, health.SERVICE_NAME, reflection.SERVICE_NAME]
    options = [
        *transport_options(settings, largest_request(served)),
        ("grpc.max_concurrent_streams", MAX_STREAMS),
        # Under load gRPC would drop calls at random, and a stop could be one. Refusing is the gate's job.
        ("grpc.server.max_pending_requests", MAX_WAITING_CALLS),
        ("grpc.server.max_pending_requests_hard_limit", MAX_WAITING_CALLS),
        ("grpc.http.overload_protection", 0),
        # With gRPC's default, a second brainstem would bind too and take half of the stop requests.
        ("grpc.so_reuseport", 0),
        ("grpc.http2.max_ping_strikes", 0),
        # A stranger's idle connection holds a file descriptor, by default for two minutes.
        ("grpc.server_handshake_timeout_ms", round(settings.budgets.rpc.call_timeout_s * 1000)),
    ]
    server = grpc.aio.server(options=options, interceptors=[Gate(authenticated=own is not None)])
    health_servicer = health.aio.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(health_servicer, server)
    for name, add_to in services.items():
        add_to(server)
        await health_servicer.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection(served, server)
    try:
        if own:
            tls = grpc.ssl_server_credentials([(own.key, own.cert)], own.ca, require_client_auth=True)
            port = server.add_secure_port(address, tls)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        raise UserError(f"cannot listen on {address}: is another program using that port?") from None
    await server.start()
    bound = f"{address.rpartition(':')[0]}:{port}"
    log.info("listening", address=bound, tls=own is not None)
    try:
        yield bound
    finally:
        await health_servicer.enter_graceful_shutdown()
        await server.stop(settings.budgets.rpc.shutdown_grace_s)
