"""Keeping DDS to this computer, unless a setting widens it."""

import os
from pathlib import Path

from shadowhound.errors import UserError
from shadowhound_bridge.settings import BridgeSettings

# ROS's own localhost range only limits whom a node calls: it still listens on every interface.
FAST_DDS_FOR_DRIVER = str(Path(__file__).with_name("fastdds.xml"))
FAST_DDS_FOR_BRIDGE = str(Path(__file__).with_name("fastdds_bridge.xml"))
CYCLONE_LOOPBACK = str(Path(__file__).with_name("cyclonedds.xml"))
# These would be laid over those files.
OVERRIDES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def configure_dds(settings: BridgeSettings, fast_dds_file: str) -> None:
    """Through the environment, which child processes inherit. Raises UserError without ROS."""
    if settings.domain_id is not None:
        os.environ["ROS_DOMAIN_ID"] = str(settings.domain_id)
    if settings.middleware:
        os.environ["RMW_IMPLEMENTATION"] = settings.middleware
    try:
        from rclpy.utilities import get_rmw_implementation_identifier
    except ImportError as error:
        raise UserError(
            f"ROS 2 cannot be imported ({str(error).splitlines()[0]}): source its setup.bash, "
            "and use the Python that it was built for"
        ) from None
    middleware = get_rmw_implementation_identifier()
    if settings.ros_network:
        return
    for name in OVERRIDES:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "SYSTEM_DEFAULT"  # which leaves it to the files
    if "fastrtps" in middleware:
        os.environ["FASTRTPS_DEFAULT_PROFILES_FILE"] = os.environ["FASTDDS_DEFAULT_PROFILES_FILE"] = (
            fast_dds_file
        )
    elif "cyclonedds" in middleware:
        os.environ["CYCLONEDDS_URI"] = f"file://{CYCLONE_LOOPBACK}"
    else:
        raise UserError(
            f"{middleware} cannot be kept to this computer: set SHADOWHOUND_ROS_NETWORK=true to use it"
        )
