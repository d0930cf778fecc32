"""Records and logs for tests."""

import errno
import math
import os
import threading

import numpy as np

from shadowhound.step_messages import struct_message
from shadowhound.trajectory import Log
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.files import Files
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1.common_pb2 import DOMAIN_SIM, SkillResult
from shadowhound.v1.trajectory_pb2 import Record

NOON_NS = 1_798_891_200 * 10**9  # 2027-01-02 12:00 UTC
DAY_NS = 86_400 * 10**9


class Unsynced(Files):
    """Quicker, for tests in which the power stays on."""

    def bypass_cache(self, descriptor):
        pass

    def sync(self, descriptor):
        pass

    def sync_directory(self, path):
        pass


class Faulty(Unsynced):
    """A disk that can be filled, made to fail its syncs, or stalled."""

    def __init__(self):
        self.full = self.failing = False
        self.flowing = threading.Event()
        self.flowing.set()

    def write(self, descriptor, offset, data):
        if self.full:
            super().write(descriptor, offset, data[: len(data) // 2])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        super().write(descriptor, offset, data)

    def sync(self, descriptor):
        self.flowing.wait()
        if self.failing:
            raise OSError(errno.EIO, os.strerror(errno.EIO))


class Session:
    """Makes one session's records, a tenth of a second apart."""

    def __init__(self, name="s1", robot="go2", wall_ns=NOON_NS, domain=DOMAIN_SIM):
        self.identity = {"robot_id": robot, "session_id": name, "domain": domain}
        self.records = []
        self.add(session={"wall_time_ns": wall_ns, "versions": {"shadowhound": "0.1.0"}})

    def add(self, **fields):
        seq = len(self.records) + 1
        self.records.append(Record(**self.identity, seq_id=seq, timestamp_ns=seq * 10**8, **fields))
        return self.records[-1]

    def notes(self, count, size=100):
        return [self.add(note={"name": "n", "message": "x" * size}) for _ in range(count)]

    def mission(
        self, id, text="go to the door", steps=5, success=True, skill="nav.goto", fallback="", available=True
    ):
        """A walk along x, in a round room. With `success` None it does not end."""
        begin = len(self.records)
        call = {"skill": skill, "args": struct_message({"x": 2.0})}
        self.add(task_id=id, mission={"text": text})
        self.add(
            task_id=id,
            deliberation={
                "reasoner": "local" if fallback else "cortex",
                "steps": [call],
                "fallback_reason": fallback,
            },
        )
        for step in range(steps):
            self.add(task_id=id, navigation=_step(2 * step / steps))
        result = {"status": SkillResult.SUCCEEDED if success else SkillResult.FAILED, "message": "there"}
        self.add(
            task_id=id,
            action={"type": "nav", **call},
            result=result,
            skill_available=available,
            skill={"duration_seconds": steps / 10},
        )
        if success is not None:
            ending = {
                "success": success,
                "duration_seconds": steps / 10,
                "distance_traveled": 2,
                "message": "done",
            }
            self.add(task_id=id, mission_result={**ending, "steps": [{"call": call, "result": result}]})
        return self.records[begin:]


def _step(x):
    angles = np.linspace(-math.pi, math.pi, 72, endpoint=False)
    ranges = np.sqrt(16 - (x * np.sin(angles)) ** 2) - x * np.cos(angles)
    ranges[0] = math.inf
    return {
        "pose": {"x": x},
        "scan_pose": {"x": x},
        "scan": {
            "angle_min": -math.pi,
            "angle_step": math.tau / 72,
            "range_max": 6,
            "ranges": ranges.tolist(),
        },
        "action": {"vx": 0.5},
        "decision": {"type": "follow_route", "goal_xy": {"x": 2}, "frame": "odom"},
        "vfh_state": {"histogram": [0.1] * 144, "selected_direction": 0.25},
        "perception": {
            "detections": [{"label": "red ball", "position": {"x": 3, "y": 1}, "confidence": 0.9}]
        },
    }


def entries(records):
    return [Entry.of(record) for record in records]


def write_log(directory, records, segment_bytes=1 << 20, batch=5):
    with LogWriter(directory, Unsynced(), segment_bytes=segment_bytes) as writer:
        for start in range(0, len(records), batch):
            writer.append(entries(records[start : start + batch]))


def abandon(writer):
    """Leave the files as a killed process does."""
    if writer._open:
        writer._open.close()
    os.close(writer._lock)


def stored(directory):
    def damaged(message):
        raise AssertionError(message)

    return [record for record, _ in Log(directory, on_damage=damaged).records()]


def covered(records):
    """The seq_ids that these records are, or stand in for."""
    return [seq for r in records for seq in range(r.seq_id, r.seq_id + (r.gap.count or 1))]


def segment_paths(directory):
    return sorted((directory / "segments").glob("*.wal"))


def flip(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x55
    path.write_bytes(data)


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}
