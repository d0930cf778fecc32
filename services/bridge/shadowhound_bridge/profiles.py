"""What each kind of ROS 2 body publishes and listens to."""

from msgspec import Struct


class Profile(Struct, frozen=True, kw_only=True):
    """Topics are within the namespace unless they start with a slash. An empty one is not used."""

    namespace: str = ""
    velocity_topic: str = "cmd_vel"  # twist_mux's input, where there is one
    odometry_topic: str = "odom"
    scan_topic: str = ""  # obstacles come from this or from the cloud
    cloud_topic: str = ""
    image_topic: str = "camera/image_raw"
    camera_info_topic: str = "camera/camera_info"
    state_topic: str = ""
    request_topic: str = ""
    # Nothing need publish these five.
    detections_topic: str = "detected_objects"
    slam_topic: str = "pose"
    joy_topic: str = "/joy"
    sticks_topic: str = ""  # the gamepad's velocities, which outrank ours in twist_mux
    battery_topic: str = "battery"  # as those versions of go2_ros2_sdk that have one call it

    stamped: bool = False  # velocity goes out as TwistStamped
    sim_time: bool = False  # stamps are on /clock
    base_height_m: float = 0.32  # of base_link above the floor, standing
    odometry_lift_m: float = 0.0  # added to the height of odometry, but not to that of a cloud in odom


PROFILES = {
    # go2_ros2_sdk. Its own `scan` starts at base_link's height and misses most things on a floor.
    "real": Profile(
        cloud_topic="point_cloud2",
        state_topic="go2_states",
        request_topic="webrtc_req",
        sticks_topic="cmd_vel_joy",
        odometry_lift_m=0.07,
    ),
    # Zhefan-Xu/isaac-go2-ros2.
    "isaac": Profile(
        namespace="unitree_go2",
        cloud_topic="lidar/point_cloud",
        image_topic="front_cam/color_image",
        camera_info_topic="front_cam/info",
        slam_topic="",  # its `pose` is a PoseStamped, and its odometry is the truth already
        sim_time=True,
    ),
    # The usual names, through ros_gz_bridge.
    "gazebo": Profile(scan_topic="scan", sim_time=True),
}
