"""The Go2's shape, gait and camera, as published or measured by others."""

import math

from shadowhound.senses import Lens

LENGTH, WIDTH = 0.70, 0.31  # m

# Unitree's limits for the Move request, as (least, most) in m/s and rad/s.
FORWARD_LIMITS = (-2.5, 3.8)
SIDEWAYS_LIMITS = (-1.0, 1.0)
TURN_LIMITS = (-4.0, 4.0)

# Time constants in s with which the gait follows a command, from DIMOS's fit to a real robot.
LINEAR_LAG = 0.40
TURN_LAG = 0.60

# The front camera, from the driver's URDF and its 1280x720 calibration.
CAMERA_FORWARD = 0.33  # m from the body's centre
CAMERA_HEIGHT = 0.36  # m above the floor
CAMERA_LENS = Lens(1280, 720, fx=864.4, fy=863.7, cx=639.2, cy=373.3, distortion=(-0.3546, 0.1021, 0.0, 0.0))
CAMERA_FOV = 2 * math.atan(CAMERA_LENS.width / 2 / CAMERA_LENS.fx)
CAMERA_DOWN_SLOPE = (CAMERA_LENS.height - CAMERA_LENS.cy) / CAMERA_LENS.fy  # of the picture's bottom edge

SCAN_RAYS = 360
