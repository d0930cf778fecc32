"""Settings that every part shares. A service adds its own by subclassing `Settings`.

Values come from flags, then the environment, then `.env` in the working directory.
"""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from shadowhound.budgets import Budgets, load_budgets
from shadowhound.environment import (
    ENCODING,
    ENV_FILE,
    PREFIX,
    ClientSettings,
    check_env_file,
    comma_separated,
    unless_none,
    user_path,
)
from shadowhound.errors import UserError
from shadowhound.rpc.address import checked_address, checked_host, join_address


def _lower(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


AnyCase = BeforeValidator(_lower)
UserPath = Annotated[Path, AfterValidator(user_path)]
Address = Annotated[str, AfterValidator(checked_address)]
Host = Annotated[str, AfterValidator(checked_host)]
Addresses = Annotated[tuple[Address, ...], NoDecode, BeforeValidator(comma_separated)]
RobotType = Annotated[Literal["mock", "mujoco", "gazebo", "isaac", "real"], AnyCase]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_file=ENV_FILE,
        env_file_encoding=ENCODING,
        env_ignore_empty=True,
        extra="ignore",  # the file also holds other services' settings, and ROS's
        frozen=True,
        str_strip_whitespace=True,
        validate_default=True,
    )

    data_dir: UserPath = ClientSettings.data_dir
    budgets_file: UserPath | None = Field(None, validation_alias=f"{PREFIX}BUDGETS")
    robot_id: str = Field("go2", pattern=r"^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")
    log_level: Annotated[Literal["debug", "info", "warning", "error"], AnyCase] = "info"

    # Where each service is found. A service listens there too, unless `listen` says otherwise.
    brainstem_address: Address = ClientSettings.brainstem_address
    cortex_addresses: Addresses = ClientSettings.cortex_addresses
    body_address: Address = "127.0.0.1:50053"
    logger_address: Address = "127.0.0.1:50054"
    sync_from: Addresses = ()  # the robots' loggers; without any, `logger_address`
    web_host: Host = "127.0.0.1"
    web_port: int = Field(8080, ge=1, le=65535, validation_alias="WEB_PORT")
    listen: Address | None = None
    # With it every connection is mutual TLS. Without it, none leaves this machine.
    certs_dir: Annotated[UserPath | None, BeforeValidator(unless_none)] = None

    robot_type_given: RobotType | None = Field(None, validation_alias="ROBOT_TYPE")
    mock_robot: bool | None = Field(None, validation_alias="MOCK_ROBOT")

    @model_validator(mode="after")
    def _check_robot(self) -> "Settings":
        if self.mock_robot is not None and self.mock_robot == (self.robot_type == "real"):
            mock = str(self.mock_robot).lower()
            raise ValueError(f"MOCK_ROBOT={mock} conflicts with ROBOT_TYPE={self.robot_type}: remove one")
        return self

    @property
    def robot_type(self) -> str:
        return self.robot_type_given or ("real" if self.mock_robot is False else "mock")

    @property
    def body_service(self) -> str:
        return "avatar" if self.robot_type in ("mock", "mujoco") else "bridge"

    @property
    def console_address(self) -> str:
        return join_address(self.web_host, self.web_port)

    @property
    def budgets(self) -> Budgets:
        return load_budgets(self.budgets_file)

    @classmethod
    def variables(cls) -> dict[str, str]:
        """The environment variable for each field."""
        return {
            name: field.validation_alias if isinstance(field.validation_alias, str) else PREFIX + name.upper()
            for name, field in cls.model_fields.items()
        }


AnySettings = TypeVar("AnySettings", bound=Settings)


def load_settings(kind: type[AnySettings], env_file: str | None = ENV_FILE, **flags: Any) -> AnySettings:
    """Read the settings. `flags` are by field name and win over the environment, unless None."""
    variables = kind.variables()
    given = {
        str(kind.model_fields[name].validation_alias or name): value
        for name, value in flags.items()
        if value is not None
    }
    if env_file:
        check_env_file(Path(env_file))
    try:
        settings = kind(_env_file=env_file, **given)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            field = str(problem["loc"][0]) if problem["loc"] else ""
            why = problem["msg"].removeprefix("Value error, ")
            problems.append(f"{variables.get(field, field.upper())}: {why}" if field else why)
        raise UserError("; ".join(problems)) from None
    load_budgets(settings.budgets_file)  # so that a bad file is reported now
    return settings
