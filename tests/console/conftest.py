"""One simulated robot with a console, shared by these tests and left idle after each."""

import asyncio
import time

import httpx2
import pytest

from shadowhound.settings import load_settings
from shadowhound_cli.stack import SIMULATED
from shadowhound_console.settings import ConsoleSettings
from tests.model_servers import ModelServer, Reply, error, says, user_text
from tests.stacks import patient_stack
from tests.waiting import POLL_S

TOKEN = "a-token-for-the-tests"
MARKUP = '<img src=x onerror="window.ran=1"><b>bold</b>'
# No hold lapses and no order is late, however busy the machine, unless a test makes it so.
PATIENT = {"console": {"hold_s": 600, "silence_s": 600}, "deliberation": {"deadline_s": 60}}
SCENE = {
    "version": 1,
    "walls": [{"points": [[-4, -3], [4, -3], [4, 3], [-4, 3]], "closed": True}],
    "objects": [{"label": "red ball", "at": [2.5, 0]}],
}


def model(request):
    prompt = user_text(request)
    if "pirouette" not in prompt:
        return error(400, "this model knows one dance")
    if "Turned" in prompt:
        return says(f"That was it. {MARKUP}")
    degrees = 5 if "smaller" in prompt else 10
    return Reply(calls=(("nav_rotate", {"degrees": degrees}),), fields={"reasoning": f"A spin. {MARKUP}"})


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("console")
    (folder / "room.yaml").write_text(repr(SCENE))
    with (
        ModelServer(model) as server,
        patient_stack(
            folder,
            PATIENT,
            scene=folder / "room.yaml",
            web_token=TOKEN,
            AGENT_BACKEND="openai",
            OPENAI_BASE_URL=server.url,
            OPENAI_API_KEY="unused",
            USE_PLANNING_AGENT=False,
        ) as stack,
    ):
        stack.start(*SIMULATED, "console")
        asyncio.run(stack.ready())
        yield stack


class Web(httpx2.Client):
    def until(self, path, condition):
        """The first reply that meets the condition. Only the test's own timeout ends the wait."""
        while not condition(reply := self.get(path).json()):
            time.sleep(POLL_S)
        return reply

    def do(self, command):
        return self.post("/api/mission", json={"command": command}).json()


@pytest.fixture(scope="package")
def _web(stack):
    url, headers = f"http://{stack.address('console')}", {"Authorization": f"Bearer {TOKEN}"}
    with Web(base_url=url, headers=headers, timeout=None, trust_env=False) as web:
        yield web


@pytest.fixture
def web(_web):
    yield _web
    _web.post("/api/stop").raise_for_status()
    _web.post("/api/release").raise_for_status()


@pytest.fixture
def alone(tmp_path):
    """Makes the settings of a console on a free port, with no brainstem behind it."""
    away = patient_stack(tmp_path).settings.brainstem_address
    return lambda **flags: load_settings(
        ConsoleSettings, **{"listen": "127.0.0.1:0", "brainstem_address": away} | flags
    )


def is_moving(status):
    return any(status["body"]["command"].values())


def is_idle(status):
    return not status["mission_id"] and not is_moving(status)
