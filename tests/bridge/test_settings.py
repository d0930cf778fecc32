from xml.etree import ElementTree

import pytest

from shadowhound.body.sport import SPORTS
from shadowhound.errors import UserError
from shadowhound.settings import load_settings
from shadowhound_bridge.dds import FAST_DDS_FOR_BRIDGE, FAST_DDS_FOR_DRIVER
from shadowhound_bridge.legs import request_ids
from shadowhound_bridge.settings import BridgeSettings


def settings(**given):
    return load_settings(BridgeSettings, **{"robot_type_given": "real"} | given)


@pytest.mark.parametrize(("firmware", "api_id"), [(None, 1044), ("1.1.6", 1044), ("v1.1.15", 2043)])
def test_only_the_dangers_that_are_named_get_an_id(firmware, api_id):
    ids, withheld = request_ids(settings(go2_firmware=firmware, allow_behaviours="body.Back_Flip"), "")
    assert {name: ids[name] for name in ids if SPORTS[name].dangerous} == {"back_flip": api_id}
    assert ids.keys() ^ withheld.keys() == SPORTS.keys()


def test_a_scan_topic_replaces_the_profiles_cloud():
    profile = settings(ros_scan_topic="scan", ros_namespace="/robot0/", ros_image_topic="none").profile
    assert (profile.scan_topic, profile.cloud_topic) == ("scan", "")
    assert (profile.namespace, profile.image_topic, profile.state_topic) == ("robot0", "", "go2_states")


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"ros_odometry_topic": "odom 2"}, "SHADOWHOUND_ROS_ODOMETRY_TOPIC"),
        ({"ros_velocity_topic": "none"}, "cannot be none"),
        ({"ros_scan_topic": "a", "ros_cloud_topic": "b"}, "not both"),
        ({"allow_behaviours": "all"}, "'all' is not one of"),
        ({"go2_firmware": "latest"}, "SHADOWHOUND_GO2_FIRMWARE"),
        ({"robot_type_given": "mock"}, "serves real, isaac and gazebo"),
    ],
)
def test_a_bad_setting_is_named(given, complaint):
    with pytest.raises(UserError, match=complaint):
        _ = settings(**given).profile


def test_the_bridges_fast_dds_profile_differs_from_the_drivers_only_in_its_shared_memory():
    ours, drivers = (
        [(part.tag, part.attrib, (part.text or "").strip()) for part in ElementTree.parse(file).iter()]
        for file in (FAST_DDS_FOR_BRIDGE, FAST_DDS_FOR_DRIVER)
    )
    assert ours == [part for part in drivers if not part[0].endswith("segment_size")]
