"""From ROS's images to JPEG."""

import io
from typing import Any

from PIL import Image

from shadowhound_bridge.camera_wire import Picture
from shadowhound_bridge.ros import seconds

QUALITY = 85
MOST_PIXELS = 4096 * 2160
_RAW_MODES = {"bgr8": "BGR", "rgb8": "RGB", "bgra8": "BGRX", "rgba8": "RGBX", "mono8": "L"}


def picture_of(message: Any) -> Picture:
    """Of a sensor_msgs/Image or CompressedImage. Raises ValueError if it cannot be read."""
    if hasattr(message, "format"):
        jpeg = bytes(message.data)
        try:
            size = Image.open(io.BytesIO(jpeg), formats=["JPEG"]).size
        except (OSError, Image.DecompressionBombError):
            raise ValueError("it is not JPEG") from None
        return Picture(seconds(message.header), _checked(size), jpeg)
    if (raw := _RAW_MODES.get(message.encoding)) is None:
        raise ValueError(f"its encoding is {message.encoding[:20]!r}, not one of {', '.join(_RAW_MODES)}")
    size, encoded = _checked((message.width, message.height)), io.BytesIO()
    if len(message.data) < message.step * message.height:
        raise ValueError("its data is shorter than its size says")
    image = Image.frombytes("L" if raw == "L" else "RGB", size, message.data, "raw", raw, message.step)
    image.save(encoded, "JPEG", quality=QUALITY)
    return Picture(seconds(message.header), size, encoded.getvalue())


def _checked(size: tuple[int, int]) -> tuple[int, int]:
    if not 0 < size[0] * size[1] <= MOST_PIXELS or max(size) > 8192:
        raise ValueError(f"it is {size[0]} by {size[1]} pixels")
    return size
