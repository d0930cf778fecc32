"""Who may make each call, and how much of it. `gate.py` enforces this table for every service."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from google.protobuf import descriptor_pool

from shadowhound.security.identity import Role

KIB, MIB = 1 << 10, 1 << 20
MAX_MESSAGE_BYTES = 8 * MIB
REFUSALS_PER_SECOND = 100  # for each client and method

WATCH, OPERATE, SERVICE = (frozenset({role}) for role in Role)


@dataclass(frozen=True)
class Rule:
    """The limits apply to each certificate's name apart, so that no client uses up another's share."""

    roles: frozenset[Role]  # the caller needs all of these
    at_once: int = 16  # calls and streams in progress
    per_second: float = 200  # new calls; faster ones wait their turn
    max_bytes: int = 64 * KIB  # of a request; a stream's may be as large as any that its server takes
    # A request that this recognises stops the robot. It needs no role, and no limit but size applies.
    is_stop: Callable[[Any], bool] | None = None


def _says_stop(request: Any) -> bool:
    from shadowhound.grammar import MAX_CHARACTERS, is_stop  # only the brainstem has a use for the grammar

    # This runs before any limit applies, so a longer text waits its turn like any other order.
    return len(request.text) <= MAX_CHARACTERS and is_stop(request.text)


def _is_stop_mission(request: Any) -> bool:
    return [step.skill for step in request.steps.steps] == ["nav.stop"] or _says_stop(request)


STOP = Rule(WATCH, is_stop=lambda request: True)
UNCLASSIFIED = Rule(frozenset(Role), max_bytes=MAX_MESSAGE_BYTES)

RULES = {
    "Brainstem/Stop": STOP,
    "Brainstem/EmergencyStop": STOP,
    "Brainstem/RunMission": Rule(OPERATE, per_second=50, is_stop=_is_stop_mission),
    "Brainstem/Answer": Rule(OPERATE, is_stop=_says_stop),
    "Brainstem/Release": Rule(OPERATE),
    "Brainstem/Propose": Rule(OPERATE, at_once=4, per_second=50),  # it spends a model's time, or money
    "Brainstem/GetStatus": Rule(WATCH),
    "Brainstem/Watch": Rule(WATCH),
    "Brainstem/ListSkills": Rule(WATCH, per_second=20),
    "Brainstem/WatchMissions": Rule(WATCH),
    "Brainstem/GetScene": Rule(WATCH),  # the console asks for 120 a second with all of its pages open
    "Brainstem/GetPicture": Rule(WATCH, per_second=100),
    "Brainstem/GetMetrics": Rule(WATCH, per_second=20),
    "Brainstem/Teleop": Rule(OPERATE, at_once=4, per_second=20),
    "Body/Describe": Rule(WATCH),
    "Body/Camera": Rule(WATCH, at_once=8),
    "Body/Drive": Rule(SERVICE),
    "Deliberation/Deliberate": Rule(SERVICE, at_once=32, per_second=2000, max_bytes=8 * MIB),
    "Memory/Search": Rule(WATCH, per_second=2000),
    "Memory/List": Rule(WATCH),
    "Memory/Add": Rule(OPERATE, per_second=2000, max_bytes=8 * MIB),  # memories shape plans
    "Memory/Forget": Rule(OPERATE, max_bytes=8 * MIB),
    "Logger/DescribeLog": Rule(WATCH),
    "Logger/ListFinishedMissions": Rule(WATCH),
    "Logger/ListGlimpses": Rule(WATCH, at_once=4),
    "Logger/Pull": Rule(WATCH, at_once=4),
    "Logger/Append": Rule(SERVICE, at_once=64, per_second=2000, max_bytes=8 * MIB),
    "Logger/ConfirmArchived": Rule(SERVICE),  # it lets the robot delete its copy
    "Vision/Verify": Rule(SERVICE, max_bytes=8 * MIB),
    "Adapters/ListBundles": Rule(WATCH),
    "Adapters/Rollback": Rule(OPERATE),
    "Adapters/Stage": Rule(SERVICE, at_once=2, max_bytes=2 * MIB),
    "Adapters/ReportNight": Rule(SERVICE, max_bytes=2 * MIB),
    "Adapters/Rate": Rule(OPERATE),  # ratings shape what is learned
    "LanguageSlot/Load": Rule(SERVICE),
    "Regression/Run": Rule(SERVICE, max_bytes=8 * MIB),
    "grpc.health.v1.Health/Check": Rule(WATCH, per_second=2000),
    "grpc.health.v1.Health/Watch": Rule(WATCH),
    "grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo": Rule(WATCH, per_second=20),
}


def short_name(path: str) -> str:
    """The table's name for a method, from gRPC's: /shadowhound.v1.Body/Drive is Body/Drive."""
    return path.removeprefix("/").removeprefix("shadowhound.v1.")


def largest_request(services: Iterable[str]) -> int:
    """In bytes, of any method of the services with these full names."""
    return max(
        RULES.get(short_name(f"{service}/{method.name}"), UNCLASSIFIED).max_bytes
        for service in services
        for method in descriptor_pool.Default().FindServiceByName(service).methods
    )
