"""Whether each service answers, and how quickly."""

import asyncio
import contextlib
import ssl
import statistics
import time
from collections.abc import AsyncIterator

import httpx2

from shadowhound.rpc.address import is_loopback, to_call
from shadowhound.rpc.channels import open_channel
from shadowhound.rpc.health import is_serving
from shadowhound.security.credentials import client_credentials
from shadowhound.security.identity import Role
from shadowhound.settings import Settings, load_settings
from shadowhound.v1.logger_pb2 import DescribeLogRequest
from shadowhound.v1.logger_pb2_grpc import LoggerStub
from shadowhound_cli.doctor.connections import explain_silence
from shadowhound_cli.doctor.findings import Finding, with_margin
from shadowhound_console.settings import ConsoleSettings

ROUND_TRIPS = 20
CONTRACTS = {
    "brainstem_address": "shadowhound.v1.Brainstem",
    "body_address": "shadowhound.v1.Body",
    "cortex_addresses": "shadowhound.v1.Deliberation",
    "logger_address": "shadowhound.v1.Logger",
}
SLOW_LINK = "Move nearer the access point or use Ethernet, and turn Wi-Fi power saving off"


def is_the_robots_own(field: str, settings: Settings) -> bool:
    """Whether the address is only a default, on a machine whose brainstem is somewhere else."""
    return field not in settings.model_fields_set and not is_loopback(to_call(settings.brainstem_address))


async def check_brainstem(settings: Settings) -> AsyncIterator[Finding]:
    yield await _reach("brainstem", "brainstem_address", settings.brainstem_address, settings)


async def check_body(settings: Settings) -> AsyncIterator[Finding]:
    finding = await _reach(settings.body_service, "body_address", settings.body_address, settings)
    yield finding
    # A command is aged from the senses that it answers, so the whole round trip counts against it.
    slowest, expiry = finding.measured.get("round_trip_max_s", 0), settings.budgets.body.command_expiry_s
    if slowest > expiry / 2:
        yield Finding(
            "warning",
            f"commands expire after {expiry:g} s, so this link will stop missions",
            "Keep a real robot's brainstem on its bridge's machine. For a simulator, lengthen the expiry",
            budgets={"body.command_expiry_s": with_margin(slowest, 3)},
        )


async def check_cortex(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.cortex_addresses:
        yield Finding("skipped", "SHADOWHOUND_CORTEX_ADDRESSES is none, so the grammar plans")
    for address in settings.cortex_addresses:
        yield await _reach("cortex", "cortex_addresses", address, settings)


async def check_logger(settings: Settings) -> AsyncIterator[Finding]:
    finding = await _reach("logger", "logger_address", settings.logger_address, settings)
    yield finding
    if finding.measured:
        async with open_channel(settings.logger_address, settings) as channel:
            timeout = settings.budgets.rpc.call_timeout_s
            log = await LoggerStub(channel).DescribeLog(DescribeLogRequest(), timeout=timeout)
        if log.problem:
            yield Finding("problem", log.problem, "Run `shadowhound doctor disk` on the logger's machine")


async def check_console(settings: Settings) -> AsyncIterator[Finding]:
    if is_the_robots_own("web_host", settings) or not load_settings(ConsoleSettings).web_enabled:
        yield Finding("skipped", "it is not served from this machine")
        return
    address = to_call(settings.console_address)
    own = client_credentials(address, settings)
    url, timeout = f"{'https' if own else 'http'}://{address}", settings.budgets.rpc.call_timeout_s
    trusted = ssl.create_default_context(cafile=own.ca_file) if own else False
    async with httpx2.AsyncClient(verify=trusted, trust_env=False, timeout=timeout) as browser:
        with contextlib.suppress(httpx2.HTTPError):
            if "shadowhound-console" in (await browser.get(f"{url}/api/health")).text:
                yield Finding("ok", f"{url} answers; `shadowhound console` prints its sign-in link")
                if own and Role.OPERATE not in own.identity.roles:
                    fix = "Issue this machine's certificate again, with --role service --role operate"
                    yield Finding("warning", f"as {own.identity}, it can only watch and stop", fix)
                return
    fix = "Run `shadowhound up` or `shadowhound serve console`, with this SHADOWHOUND_CERTS_DIR and WEB_PORT"
    yield Finding("problem", f"no console answers at {url}", fix)


async def _reach(service: str, field: str, address: str, settings: Settings) -> Finding:
    variable, rpc = Settings.variables()[field], settings.budgets.rpc
    if is_the_robots_own(field, settings):
        return Finding("skipped", f"{variable} is not set here; `robot` has the brainstem's view of it")
    seconds: list[float] = []
    async with open_channel(address, settings) as channel:
        # The first call pays for the connection, and is not counted.
        while len(seconds) <= ROUND_TRIPS and sum(seconds[1:]) < rpc.call_timeout_s:
            began = time.perf_counter()
            if not await is_serving(channel, rpc.call_timeout_s, service=CONTRACTS[field]):
                return await asyncio.to_thread(explain_silence, address, service, variable, settings)
            seconds.append(time.perf_counter() - began)
    usual, slowest = statistics.median(seconds[1:]), max(seconds[1:])
    message = f"{address} answers in {usual * 1000:.1f} ms, and {slowest * 1000:.1f} ms at worst"
    measured = {"round_trip_s": round(usual, 5), "round_trip_max_s": round(slowest, 5)}
    if usual > rpc.round_trip_s:
        return Finding("warning", f"{message}; rpc.round_trip_s is {rpc.round_trip_s:g}", SLOW_LINK, measured)
    return Finding("ok", message, measured=measured)
