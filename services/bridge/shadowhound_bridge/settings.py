"""The bridge's settings. Each `ros_` setting that is named like a field of the profile replaces it."""

from typing import Annotated, Any

from msgspec.structs import replace
from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator
from pydantic_settings import NoDecode

from shadowhound.body.sport import SPORTS
from shadowhound.environment import comma_separated
from shadowhound.errors import UserError
from shadowhound.settings import Settings
from shadowhound_bridge.profiles import PROFILES, Profile


def _ros_name(name: str) -> str:
    if name.lower() == "none":
        return ""
    parts = name.removeprefix("/").split("/")
    if not all(part.isascii() and part.isidentifier() and "__" not in part for part in parts):
        raise ValueError(f"{name!r} is not a ROS name: use letters, digits, _ and /, or none")
    return name


def _dangerous(name: str) -> str:
    name = name.lower().removeprefix("body.")
    if not (name in SPORTS and SPORTS[name].dangerous):
        choices = ", ".join(other for other, sport in SPORTS.items() if sport.dangerous)
        raise ValueError(f"{name!r} is not one of {choices}")
    return name


def _namespace(name: Any) -> Any:
    return (name.strip().strip("/") or "none") if isinstance(name, str) else name


RosName = Annotated[str, AfterValidator(_ros_name)]
Version = Annotated[str, StringConstraints(pattern=r"^[vV]?[0-9]{1,4}(\.[0-9]{1,4}){1,3}$")]
Listed = BeforeValidator(comma_separated)


class BridgeSettings(Settings):
    ros_namespace: Annotated[RosName, BeforeValidator(_namespace)] | None = None
    ros_velocity_topic: RosName | None = None
    ros_odometry_topic: RosName | None = None
    ros_scan_topic: RosName | None = None
    ros_cloud_topic: RosName | None = None
    ros_image_topic: RosName | None = None
    ros_camera_info_topic: RosName | None = None
    ros_state_topic: RosName | None = None
    ros_request_topic: RosName | None = None
    ros_detections_topic: RosName | None = None
    ros_slam_topic: RosName | None = None
    ros_joy_topic: RosName | None = None
    ros_sticks_topic: RosName | None = None
    ros_battery_topic: RosName | None = None
    ros_stamped: bool | None = None
    ros_sim_time: bool | None = None
    ros_base_height_m: float | None = Field(None, ge=0, le=1)
    ros_odometry_lift_m: float | None = Field(None, ge=-1, le=1)

    # Points of a cloud between these heights above the floor are obstacles.
    ros_lowest_m: float = Field(0.12, gt=0, le=0.4)
    ros_highest_m: float = Field(0.6, ge=0.45, le=2)
    ros_map_name: str = Field("", max_length=80)  # given when SLAM localizes in a saved map
    # The driver takes buttons 0 and 1 to stand and lie, and its teleop 6 and 7.
    ros_stop_buttons: Annotated[tuple[Annotated[int, Field(ge=0)], ...], NoDecode, Listed] = (2,)
    ros_network: bool = False  # DDS may reach beyond this computer
    ros_missions: bool | None = None  # heed mission_command; by default, only while DDS stays on localhost

    go2_firmware: Version | None = None  # unset means the ids of go2_ros2_sdk's own table
    allow_behaviours: Annotated[tuple[Annotated[str, AfterValidator(_dangerous)], ...], NoDecode, Listed] = ()

    # ROS reads these from the environment; the earlier ShadowHound keeps them in `.env`.
    domain_id: int | None = Field(None, ge=0, le=232, validation_alias="ROS_DOMAIN_ID")
    middleware: str | None = Field(None, validation_alias="RMW_IMPLEMENTATION")

    @model_validator(mode="after")
    def _check_topics(self) -> "BridgeSettings":
        if self.ros_scan_topic and self.ros_cloud_topic:
            raise ValueError("set SHADOWHOUND_ROS_SCAN_TOPIC or SHADOWHOUND_ROS_CLOUD_TOPIC, not both")
        return self

    @property
    def profile(self) -> Profile:
        if self.robot_type not in PROFILES:
            raise UserError(f"ROBOT_TYPE={self.robot_type}: the bridge serves real, isaac and gazebo")
        given = {name: getattr(self, f"ros_{name}") for name in Profile.__struct_fields__}
        if self.ros_scan_topic or self.ros_cloud_topic:
            given |= {"scan_topic": self.ros_scan_topic or "", "cloud_topic": self.ros_cloud_topic or ""}
        profile = replace(PROFILES[self.robot_type], **{k: v for k, v in given.items() if v is not None})
        if not (
            profile.velocity_topic and profile.odometry_topic and (profile.scan_topic or profile.cloud_topic)
        ):
            raise UserError("the velocity topic, the odometry topic and a scan or cloud topic cannot be none")
        return profile

    @property
    def firmware(self) -> tuple[int, ...]:
        return tuple(map(int, self.go2_firmware.lstrip("vV").split("."))) if self.go2_firmware else ()

    @property
    def heeds_mission_topics(self) -> bool:
        """They have no authentication, so anyone whom DDS reaches could give orders."""
        return not self.ros_network if self.ros_missions is None else self.ros_missions
