"""Checks of this machine alone: its settings, its certificates and its disk."""

import shutil
import tempfile
from collections.abc import AsyncIterator, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from pathlib import Path
from urllib.parse import urlsplit

from shadowhound.environment import ENV_FILE, variables_given, variables_in_file
from shadowhound.errors import UserError
from shadowhound.rpc.address import is_loopback, join_address
from shadowhound.security.authority import belong_together
from shadowhound.security.credentials import HOW_TO_GET_THEM, Credentials
from shadowhound.settings import Settings, load_settings
from shadowhound_brainstem.settings import BrainstemSettings
from shadowhound_bridge.profiles import PROFILES
from shadowhound_bridge.settings import BridgeSettings
from shadowhound_cli.doctor.findings import Finding
from shadowhound_cli.known_settings import SERVICES, refuse_unknown_settings, settings_of
from shadowhound_cortex.settings import CortexSettings

RECEIVE_BUFFER, LEAST_RECEIVE_BUFFER = Path("/proc/sys/net/core/rmem_max"), 4 << 20
RENEW_WITHIN = timedelta(days=30)
LEAST_FREE_GB, AMPLE_FREE_GB = 0.5, 5
ISSUE_AGAIN = (
    "Where the authority is, delete this machine's folder, run `shadowhound certs NAME`, and copy it"
)
CORRECT_IT = "Correct it in .env or the environment; .env.example lists every setting"


async def check_settings(settings: Settings) -> AsyncIterator[Finding]:
    try:
        refuse_unknown_settings()
        for service in SERVICES:
            load_settings(settings_of(service))
        load_settings(BrainstemSettings).models()
    except UserError as error:
        yield Finding("problem", str(error), CORRECT_IT)
        return
    in_file = variables_in_file()
    yield Finding("ok", f"ROBOT_TYPE is {settings.robot_type}; {len(in_file)} settings come from .env")
    for finding in _exposed_keys(in_file):
        yield finding
    if settings.robot_type in PROFILES:
        for finding in _ros_pitfalls():
            yield finding


def _exposed_keys(in_file: Mapping[str, str | None]) -> Iterator[Finding]:
    keys = [name for name, value in in_file.items() if value and name.upper().endswith(("_KEY", "_TOKEN"))]
    if keys and Path(ENV_FILE).stat().st_mode & 0o044:
        yield Finding("warning", f"other users may read {', '.join(keys)} in .env", "Run chmod 600 .env")
    cortex = load_settings(CortexSettings)
    url = urlsplit(cortex.chat_url)
    in_the_clear = url.scheme == "http" and not is_loopback(join_address(url.hostname or "", 0))
    if cortex.backend == "openai" and cortex.chat_key and in_the_clear:
        fix = (
            "Run the cortex on the model's machine, use https, or remove a key that the server does not need"
        )
        yield Finding("warning", f"OPENAI_API_KEY goes to {url.hostname} unencrypted", fix)


def _ros_pitfalls() -> Iterator[Finding]:
    bridge = load_settings(BridgeSettings)
    if bridge.robot_type == "real" and bridge.ros_network:
        fix = "Remove SHADOWHOUND_ROS_NETWORK, and run the driver on the bridge's machine"
        yield Finding("warning", "DDS reaches the network, where anyone can publish cmd_vel unguarded", fix)
    if bridge.robot_type == "real" and variables_given().get("CONN_TYPE", "webrtc") != "webrtc":
        yield Finding("warning", "go2_ros2_sdk publishes senses only over WebRTC", "Set CONN_TYPE=webrtc")
    if RECEIVE_BUFFER.exists() and int(RECEIVE_BUFFER.read_text()) < LEAST_RECEIVE_BUFFER:
        fix = "On the bridge's machine, copy deploy/sysctl.conf to /etc/sysctl.d and run sysctl --system"
        yield Finding(
            "warning", "net.core.rmem_max is too small for a point cloud, so DDS may lose them", fix
        )


async def check_certificates(settings: Settings) -> AsyncIterator[Finding]:
    if not settings.certs_dir:
        used = [settings.brainstem_address, settings.body_address, settings.logger_address, settings.listen]
        if far := [a for a in (*used, *settings.cortex_addresses) if a and not is_loopback(a)]:
            yield Finding(
                "problem", f"none, so nothing may listen at or call {', '.join(far)}", HOW_TO_GET_THEM
            )
        else:
            yield Finding("ok", "none, and none are needed while everything is on this machine")
        return
    own = Credentials(settings.certs_dir)
    expires = own.identity.expires
    assert expires, "only a machine without a certificate has no expiry"
    left = expires - datetime.now(timezone.utc)
    if not belong_together(own):
        yield Finding(
            "problem", f"{own.ca_file} did not issue {own.cert_file}", "Copy the whole folder again"
        )
    elif left < timedelta(0):
        yield Finding(
            "problem", f"{own.identity} expired on {expires:%Y-%m-%d}", f"Check the clock. {ISSUE_AGAIN}"
        )
    elif left < RENEW_WITHIN:
        yield Finding("warning", f"{own.identity} expires on {expires:%Y-%m-%d}", ISSUE_AGAIN)
    else:
        yield Finding("ok", f"{own.identity}, until {expires:%Y-%m-%d}")
    own.require_private_key()


async def check_disk(settings: Settings) -> AsyncIterator[Finding]:
    folder = next(path for path in (settings.data_dir, *settings.data_dir.parents) if path.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        fix = "Make it a folder that this user owns, or name another in SHADOWHOUND_DATA_DIR"
        yield Finding("problem", f"nothing can be written in {folder}: {error.strerror}", fix)
        return
    yield judge_free_space(shutil.disk_usage(folder).free / 1e9, settings.data_dir)


def judge_free_space(free_gb: float, folder: Path) -> Finding:
    message, measured = f"{free_gb:.1f} GB free for {folder}", {"free_gb": round(free_gb, 2)}
    if free_gb >= AMPLE_FREE_GB:
        return Finding("ok", message, measured=measured)
    fix = "Free some. A robot deletes only what `shadowhound sync` has copied, above SHADOWHOUND_LOG_KEEP_GB"
    return Finding("problem" if free_gb < LEAST_FREE_GB else "warning", message, fix, measured)
