"""The night's settings."""

import re
from datetime import time
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from shadowhound.adapters.settings import AdapterSettings
from shadowhound.pretrained import require
from shadowhound.settings import Address, Addresses, UserPath

STAGES = ("sync", "curate", "train", "gate", "sign", "deploy")
MOST_ATTEMPTS = 3  # at one night; the next only reports that it failed


def check_installed() -> None:
    needed = ("filelock", "jinja2", "llguidance", "optuna", "peft", "scipy", "sentence_transformers")
    require("Learning overnight", "nightly", *needed)


def _time_of_day(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if clock := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)", value.strip()):
        return time(int(clock[1]), int(clock[2]))
    if value.strip().lower() != "none":
        raise ValueError("expected a local time such as 03:00, or none")
    return None


class NightlySettings(AdapterSettings):
    deploy_to: Addresses = ()  # the robots' brainstems; without any, `brainstem_address`
    nightly_at: Annotated[time | None, BeforeValidator(_time_of_day)] = time(3)
    least_missions: int = Field(10, ge=1)  # new ones, below which nothing is trained
    judge: bool = False  # ask a cortex whether each mission did what was ordered
    local_embeddings_model: str = "sentence-transformers/all-MiniLM-L6-v2"

    tuning_trials: int = Field(200, ge=1, le=100_000)
    tuning_rooms: int = Field(30, ge=1, le=1000)
    lora_examples: int = Field(2000, ge=8, le=1_000_000)
    gate_rooms: int = Field(100, ge=2, le=1000)
    gate_physics_rooms: int = Field(6, ge=0, le=1000)

    rollout_workers: int | None = Field(None, ge=1, le=1024)  # by default one a core
    ray_address: str | None = None
    tower_address: Address | None = None  # an avatar, which runs the gate's trials
    gate_body_address: Address | None = None  # a simulated Body, on which a candidate is confirmed
    gate_body_course: UserPath | None = None

    @model_validator(mode="after")
    def _check_course(self) -> "NightlySettings":
        if self.gate_body_course and not self.gate_body_address:
            raise ValueError("SHADOWHOUND_GATE_BODY_COURSE needs SHADOWHOUND_GATE_BODY_ADDRESS")
        return self
