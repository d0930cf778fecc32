"""What go2_interfaces/Go2State says about posture. The modes are from copies of Unitree's manual."""

from typing import Any

from shadowhound.senses import BodyState, Posture

WALKING, LYING, LOCKED, DAMPED, SITTING = 3, 5, 6, 7, 10
STANDING_MODES = (0, 1, 2, WALKING, LOCKED, 9)  # 9 is undocumented, and has been seen when idle
BUSY_MODES = (8, 11, 12, 13)  # recovering, flipping, jumping and pouncing
USUAL_HEIGHT_M = 0.32
USUAL_FOOT_RAISE_M = 0.09
ON_THE_FLOOR_M = 0.13  # lower than the robot can be made to stand


def body_state(message: Any) -> BodyState:
    """The height is heeded too, since it is measured and the mode is only what the robot means to do."""
    mode, height = message.mode, message.body_height
    if mode == SITTING:
        posture = Posture.SITTING
    elif 0 < height < ON_THE_FLOOR_M or (mode in (LYING, DAMPED) and not height > 0):
        posture = Posture.LYING
    elif mode in STANDING_MODES:
        posture = Posture.STANDING
    else:
        posture = Posture.UNKNOWN
    going_down = mode in (LYING, DAMPED) and posture is not Posture.LYING
    busy = going_down or mode in BUSY_MODES or (message.progress != 0 and mode != WALKING)
    settings = {"switch_gait": float(message.gait_type)}
    if height > 0 and mode != WALKING:  # it bobs
        settings["body_height"] = round(height - USUAL_HEIGHT_M, 2)
    if message.foot_raise_height > 0:  # some versions of the driver leave it out
        settings["foot_raise_height"] = round(message.foot_raise_height - USUAL_FOOT_RAISE_M, 2)
    return BodyState(posture, busy, settings=settings)
