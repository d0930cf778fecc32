import threading

import pytest

from shadowhound.errors import UserError
from shadowhound.trajectory import Filter, Log
from shadowhound.trajectory.recovery import verify
from shadowhound.trajectory.segments import Segment
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from tests.trajectory.records import (
    DAY_NS,
    NOON_NS,
    Session,
    Unsynced,
    entries,
    flip,
    segment_paths,
    stored,
    write_log,
)


@pytest.fixture
def data(tmp_path):
    """Two robots. The first is both in replay/ and, up to the middle of its last mission, in an archive."""
    monday, rex = Session("monday"), Session("tuesday", "rex", NOON_NS + DAY_NS, DOMAIN_REAL)
    monday.mission("aa01", steps=20)
    monday.mission("aa02", "turn", success=False, skill="nav.rotate")
    rex.mission("bb01", "lie down", success=None, skill="body.lie")
    write_log(tmp_path / "replay", monday.records, segment_bytes=4000)
    write_log(tmp_path / "archive/go2", monday.records[:-4])
    write_log(tmp_path / "archive/rex", rex.records)
    return tmp_path, monday.records, rex.records


def test_each_record_is_given_once_with_its_wall_time(data):
    root, monday, rex = data
    found = list(Log(root).records(Filter(robot="go2")))
    assert [record for record, _ in found] == monday
    assert [wall_ns for _, wall_ns in found] == [NOON_NS + n * 10**8 for n in range(len(monday))]
    assert stored(root / "archive/rex") == rex
    assert len(stored(root / "archive")) == len(monday) - 4 + len(rex)


def test_missions_are_listed_newest_first_from_their_fullest_copy(data):
    assert [(m.id, m.text, m.outcome) for m in Log(data[0]).missions()] == [
        ("bb01", "lie down", "unfinished"),
        ("aa02", "turn", "failed"),
        ("aa01", "go to the door", "succeeded"),
    ]


def test_a_mission_is_whole_across_segments(data):
    log = Log(data[0] / "replay")
    mission = log.mission("aa01")
    assert len(mission.parts) > 2
    assert [record for record, _ in log.mission_records(mission)] == [
        r for r in data[1] if r.task_id == "aa01"
    ]


@pytest.mark.parametrize(
    ("wanted", "ids"),
    [
        (Filter(robot="rex"), ["bb01"]),
        (Filter(session="mon"), ["aa02", "aa01"]),
        (Filter(mission="aa02"), ["aa02"]),
        (Filter(domain="real"), ["bb01"]),
        (Filter(skill="nav.rotate"), ["aa02"]),
        (Filter(outcome="succeeded"), ["aa01"]),
        (Filter(since_ns=NOON_NS + DAY_NS), ["bb01"]),
        (Filter(until_ns=NOON_NS + 10**9), ["aa01"]),
        (Filter(robot="rex", outcome="failed"), []),
    ],
)
def test_filters_choose_missions_and_their_records(data, wanted, ids):
    log = Log(data[0])
    assert [mission.id for mission in log.missions(wanted)] == ids
    assert {record.task_id for record, _ in log.records(wanted)} - {""} == set(ids)


def test_a_skill_filter_on_records_keeps_just_its_calls(data):
    assert [record.action.skill for record, _ in Log(data[0]).records(Filter(skill="nav.goto"))] == [
        "nav.goto"
    ]


def test_a_missions_newest_rating_is_found_sessions_and_segments_later(tmp_path):
    first, later = Session("first"), Session("later", wall_ns=NOON_NS + DAY_NS)
    first.mission("aa01"), first.mission("aa02")
    first.add(rating={"mission_id": "aa01"}, outcome_score=1)
    later.notes(50)
    newest = later.add(rating={"mission_id": "aa01", "comment": "wrong ball"}, outcome_score=0)
    later.notes(50), later.add(rating={"mission_id": "aa021"}, outcome_score=1)
    write_log(tmp_path / "archive/go2", first.records)
    write_log(tmp_path / "replay", first.records + later.records, segment_bytes=4000)
    log = Log(tmp_path)
    assert log.rating(log.mission("aa01")).record == newest
    assert log.rating(log.mission("aa02")) is None


def test_an_id_may_be_shortened_until_it_is_ambiguous(data):
    log = Log(data[0])
    assert log.mission("b").id == log.mission().id == "bb01"
    with pytest.raises(UserError, match="aa02 or aa01"):
        log.mission("aa")
    with pytest.raises(UserError, match="no mission 'c'"):
        log.mission("c")


def test_the_latest_mission_is_the_last_written_though_the_clock_went_back(tmp_path):
    before, after = Session("before"), Session("after", wall_ns=5)
    before.mission("aa01"), after.mission("aa02")
    write_log(tmp_path / "replay", before.records + after.records)
    assert Log(tmp_path).mission().id == "aa02"


def test_finding_a_mission_opens_only_its_own_segments(tmp_path, monkeypatch):
    session = Session()
    for number in range(30):
        session.mission(f"{number:012x}")
    write_log(tmp_path / "replay", session.records, segment_bytes=10_000, batch=3)
    opened, path = set(), Segment.path.fget
    monkeypatch.setattr(Segment, "path", property(lambda self: opened.add(self.summary.name) or path(self)))
    log = Log(tmp_path)
    mission = log.mission(f"{7:012x}")
    assert len(list(log.mission_records(mission))) == 9
    assert opened == {part.segment.summary.name for part in mission.parts}
    assert len(log.logs[0]) > 10


def test_wall_time_and_missions_outlive_the_segment_that_began_them(tmp_path):
    session = Session()
    session.mission("aa01", steps=30)
    write_log(tmp_path, session.records[:20], segment_bytes=4000)
    with LogWriter(tmp_path, Unsynced()) as writer:
        writer.free(2)
        writer.append(entries(session.records))
    log = Log(tmp_path)
    assert all(wall_ns == NOON_NS + record.timestamp_ns - 10**8 for record, wall_ns in log.records())
    assert [(m.id, m.outcome) for m in log.missions()] == [("aa01", "succeeded")]


def test_reading_and_verifying_beside_a_writer_see_a_sound_prefix(tmp_path):
    session = Session()
    session.notes(3000, 300)
    with LogWriter(tmp_path, Unsynced(), segment_bytes=100_000) as writer:
        thread = threading.Thread(target=lambda: [writer.append(entries([r])) for r in session.records])
        thread.start()
        while thread.is_alive():
            found = stored(tmp_path)
            assert found == session.records[: len(found)]
            assert verify(tmp_path) == []
        assert stored(tmp_path) == session.records


def test_a_damaged_result_does_not_pass_for_an_unfinished_mission(tmp_path):
    session = Session()
    result = session.mission("aa01")[-1]
    write_log(tmp_path, session.records)
    (path,) = segment_paths(tmp_path)
    flip(path, path.read_bytes().index(result.SerializeToString()) + 40)
    with pytest.warns(UserWarning, match="is damaged"):
        assert [mission.id for mission in Log(tmp_path).missions()] == ["aa01"]


def test_a_missing_segment_is_named_and_hides_no_mission_outside_it(tmp_path):
    session = Session()
    session.mission("aa01", steps=0), session.mission("aa02", steps=20)
    write_log(tmp_path, session.records, segment_bytes=8000)
    (gone := segment_paths(tmp_path)[1]).unlink()
    told = []
    missions = list(Log(tmp_path, on_damage=told.append).missions())
    assert [(m.id, m.outcome) for m in missions] == [("aa02", "succeeded"), ("aa01", "succeeded")]
    assert {message.split()[0] for message in told} == {str(gone)}


def test_the_archives_whole_mission_is_preferred_to_what_retention_left_of_it(tmp_path):
    session = Session()
    session.mission("aa01", steps=30)
    for log in ("replay", "archive/go2"):
        write_log(tmp_path / log, session.records, segment_bytes=4000)
    with LogWriter(tmp_path / "replay", Unsynced()) as writer:
        writer.free(2)
    log = Log(tmp_path)
    (mission,) = log.missions()
    assert [record for record, _ in log.mission_records(mission)] == session.records[1:]
