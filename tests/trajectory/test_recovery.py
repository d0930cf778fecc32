import hashlib
import json
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shadowhound.errors import UserError
from shadowhound.trajectory import Log, frames
from shadowhound.trajectory.findings import Loss
from shadowhound.trajectory.manifest import next_name
from shadowhound.trajectory.recovery import recover, verify
from shadowhound.trajectory.writer import LogWriter
from tests.trajectory.records import (
    Faulty,
    Session,
    Unsynced,
    abandon,
    contents,
    covered,
    entries,
    flip,
    segment_paths,
    stored,
    write_log,
)


@pytest.fixture(autouse=True)
def no_second_look(monkeypatch):
    monkeypatch.setattr("shadowhound.trajectory.recovery.SECOND_LOOK_S", 0)


@pytest.fixture
def replay(tmp_path):
    return tmp_path / "replay"


@pytest.fixture
def written(replay):
    """A hundred records in several sealed segments."""
    session = Session()
    session.notes(99)
    write_log(replay, session.records, segment_bytes=3000)
    return session.records


def recovered(directory):
    return recover(directory, Unsynced(), thorough=True)[1]


def killed_after(directory, *batches):
    writer = LogWriter(directory, Unsynced())
    for batch in batches:
        writer.append(entries(batch))
        writer.settle()
    abandon(writer)
    return segment_paths(directory)[-1]


def test_a_segment_can_be_read_from_its_documented_format_alone(replay, written):
    found = []
    for path in segment_paths(replay):
        data, offset = path.read_bytes(), 16
        assert data[:16] == b"SHWAL\r\n\x1a\x01\0\0\0\xfe\xff\xff\xff"
        while offset < len(data):
            mark, kind, length, commit, check, crc = struct.unpack_from("<3sBIIII", data, offset)
            payload = data[offset + 20 : offset + 20 + length]
            assert (mark, check, crc) == (
                b"\xf5SH",
                kind ^ length ^ commit ^ offset,
                zlib.crc32(payload, commit ^ kind),
            )
            found += [payload] * (kind == ord("R"))
            offset += 20 + length
        assert kind == ord("S")
    assert found == [record.SerializeToString() for record in written]
    listed = json.loads((replay / "MANIFEST.json").read_text())["segments"]
    assert [x["sha256"] for x in listed] == [
        hashlib.sha256(p.read_bytes()).hexdigest() for p in segment_paths(replay)
    ]
    assert len(listed) > 3


@pytest.mark.parametrize(
    "spoil", [lambda path: path.unlink(), lambda path: flip(path, 300), lambda path: path.write_text("[]")]
)
def test_the_segments_rebuild_the_same_manifest(replay, written, spoil):
    manifest = replay / "MANIFEST.json"
    original = manifest.read_bytes()
    spoil(manifest)
    assert stored(replay) == written
    assert [finding.kind for finding in verify(replay)] == ["manifest"]
    LogWriter(replay).close()
    assert manifest.read_bytes() == original


def test_a_new_day_is_not_taken_for_a_missing_segment(replay, written):
    segment_paths(replay)[-1].rename(replay / "segments/seg_29990101_001.wal")
    (replay / "MANIFEST.json").unlink()
    assert [finding.kind for finding in recovered(replay)] == ["manifest"]
    assert stored(replay) == written


def test_a_directory_has_one_writer(replay):
    with LogWriter(replay), pytest.raises(UserError, match="another process is writing"):
        LogWriter(replay)
    LogWriter(replay).close()


def test_segment_names_rise_when_the_clock_has_gone_back():
    assert next_name("seg_29990101_999.wal") == "seg_29990101_1000.wal"
    assert next_name("seg_19700101_007.wal").endswith("_001.wal")


def test_a_segment_of_a_later_format_is_refused_and_left_alone(replay, written):
    path = replay / "segments/seg_29990101_001.wal"
    path.write_bytes(data := frames.MAGIC + struct.pack("<II", 2, ~2 & 0xFFFFFFFF) + b"new")
    with pytest.raises(UserError, match="format 2"):
        LogWriter(replay)
    assert path.read_bytes() == data


def test_a_torn_tail_is_dropped_and_its_records_can_be_sent_again(replay):
    session = Session()
    first, second = [*session.records, *session.notes(4)], session.notes(3)
    path = killed_after(replay, first, second)
    data = path.read_bytes()
    cut = data.index(second[0].SerializeToString()) + 30
    path.write_bytes(data[:cut].ljust(len(data), b"\0"))

    assert [finding.kind for finding in verify(replay)] == ["torn"]
    with LogWriter(replay) as writer:
        (finding,) = writer.findings
        assert (finding.kind, finding.lost) == ("torn", [])
        assert (replay / finding.kept).read_bytes() in data
        assert stored(replay) == first
        assert writer.append(entries(session.records)) == entries(second)
    assert stored(replay) == session.records


def test_damage_in_the_last_commit_is_not_mistaken_for_a_torn_write(replay):
    session = Session()
    session.notes(9)
    path = killed_after(replay, session.records)
    flip(path, path.read_bytes().index(session.records[4].SerializeToString()) + 40)
    (finding,) = recovered(replay)
    assert (finding.kind, finding.lost) == ("damaged", [Loss("go2", "s1", 5, 5)])
    assert [r for r in stored(replay) if not r.HasField("gap")] == session.records[:4] + session.records[5:]


def test_damage_in_the_middle_costs_only_the_record_that_it_hit(replay, written):
    path, victim = segment_paths(replay)[1], written[30]
    flip(path, path.read_bytes().index(victim.SerializeToString()) + 50)
    damaged = contents(replay)

    (seen,) = verify(replay)
    assert contents(replay) == damaged
    with pytest.warns(UserWarning, match="is damaged"):
        assert [record for record, _ in Log(replay).records()] == [r for r in written if r is not victim]

    (finding,) = recovered(replay)
    assert seen.lost == finding.lost == [Loss("go2", "s1", 31, 31)]
    assert (replay / finding.kept).read_bytes() == damaged[path]
    after = stored(replay)
    assert after[:30] + after[31:] == written[:30] + written[31:]
    assert path.name in after[30].gap.reason
    assert verify(replay) == recovered(replay) == []


@pytest.mark.parametrize(("count", "with_the_manifest"), [(1, False), (1, True), (2, True)])
def test_missing_segments_are_reported_record_by_record(replay, written, count, with_the_manifest):
    for path in segment_paths(replay)[1 : 1 + count] + [replay / "MANIFEST.json"] * with_the_manifest:
        path.unlink()
    seen = verify(replay)[0]
    with LogWriter(replay) as writer:
        (finding,) = (finding for finding in writer.findings if finding.kind != "manifest")
    assert (seen.lost, verify(replay)) == (finding.lost, [])
    survivors = {record.seq_id for record in stored(replay) if not record.HasField("gap")}
    (loss,) = finding.lost
    assert finding.kind == "missing"
    assert set(range(loss.first, loss.last + 1)) == set(range(1, 101)) - survivors
    assert covered(stored(replay)) == list(range(1, 101))


@pytest.mark.parametrize("fault", ["full", "failing"])
def test_a_failed_commit_leaves_nothing_and_the_next_one_works(replay, fault):
    session, disk = Session(), Faulty()
    with LogWriter(replay, disk) as writer:
        writer.append(entries(session.records))
        setattr(disk, fault, True)
        with pytest.raises(OSError, match=r"space|Input/output"):
            writer.append(entries(session.notes(5)))
        assert stored(replay) == session.records[:1]
        setattr(disk, fault, False)
        assert len(writer.append(entries(session.records))) == 5
    assert (stored(replay), verify(replay)) == (session.records, [])


def test_segments_can_be_freed_on_a_disk_with_no_room_for_a_manifest(replay, written):
    disk = Faulty()
    with LogWriter(replay, disk) as writer:
        count, disk.full = len(segment_paths(replay)), True
        with pytest.raises(OSError, match="space"):
            writer.free(2)
        assert len(segment_paths(replay)) == count - 2
        disk.full = False
    assert verify(replay) == []


def test_a_frame_quoted_inside_a_damaged_record_is_not_read_as_one(replay):
    session, forged = Session(), Session("forged")
    carrier = session.add(
        image_jpeg=frames.encode(frames.RECORD, [forged.records[0].SerializeToString()], 16), note={}
    )
    session.notes(2)
    write_log(replay, session.records)
    (path,) = segment_paths(replay)
    flip(path, path.read_bytes().index(carrier.SerializeToString()) - frames.OVERHEAD)
    recovered(replay)
    assert {record.session_id for record in stored(replay)} == {"s1"}


spoilings = st.lists(
    st.tuples(
        st.sampled_from(["overwrite", "zero", "cut", "insert", "repeat"]),
        st.floats(0, 1),
        st.binary(min_size=1, max_size=300),
    ),
    min_size=1,
    max_size=3,
)


def spoiled(data, spoilings):
    for how, where, noise in spoilings:
        at, size = int(where * len(data)), len(noise)
        data = {
            "overwrite": data[:at] + noise + data[at + size :],
            "zero": data[:at] + bytes(size) + data[at + size :],
            "cut": data[:at],
            "insert": data[:at] + noise + data[at:],
            "repeat": data[:at] + data[: size * 4] + data[at + size * 4 :],
        }[how]
    return data


@settings(max_examples=120)
@given(spoilings, st.integers(0, 2))
def test_whatever_happens_to_a_segment_the_report_is_exactly_what_was_lost(
    tmp_path_factory, spoilings, which
):
    replay, one, two = tmp_path_factory.mktemp("fuzz"), Session("one"), Session("two")
    one.mission("a1", steps=2), one.notes(10), two.notes(15)
    records = [record for pair in zip(one.records, two.records, strict=False) for record in pair]
    write_log(replay, records, segment_bytes=1500, batch=3)
    path = segment_paths(replay)[which]
    original = path.read_bytes()
    path.write_bytes(data := spoiled(original, spoilings))

    log = Log(replay, on_damage=lambda _: None)
    assert all(record in records for record, _ in log.records())
    assert {mission.id for mission in log.missions()} <= {"a1"}
    assert bool(verify(replay)) == (data != original)

    lost = {(x.session, seq) for f in recovered(replay) for x in f.lost for seq in range(x.first, x.last + 1)}
    assert [r for r in stored(replay) if not r.HasField("gap")] == [
        r for r in records if (r.session_id, r.seq_id) not in lost
    ]
    assert not any(intact(r, original, data) for r in records if (r.session_id, r.seq_id) in lost)
    assert verify(replay) == []


def intact(record, original, data):
    payload = record.SerializeToString()
    frame = slice(original.index(payload) - frames.OVERHEAD, original.index(payload) + len(payload))
    return data[frame] == original[frame]


@settings(max_examples=150)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(b"ORYS?"),
            st.binary(max_size=40) | st.sampled_from([b"{}", b"[1]", b'{"sessions":[{}]}']),
        ),
        max_size=6,
    ),
    st.binary(max_size=40),
)
def test_frames_with_good_checksums_and_any_content_are_recovered_from(tmp_path_factory, parts, tail):
    data = frames.SIGNATURE
    for kind, payload in parts:
        data += frames.encode(kind, [payload], len(data))
    replay = tmp_path_factory.mktemp("fuzz")
    (replay / "segments").mkdir()
    (replay / "segments/seg_20270102_001.wal").write_bytes(data + tail)
    readable = [record for record, _ in Log(replay, on_damage=lambda _: None).records()]
    recovered(replay)
    assert verify(replay) == []
    assert all(record in stored(replay) for record in readable if record.seq_id)


@pytest.mark.parametrize("into_the_frame", [0, 30])
@pytest.mark.parametrize("listed", [True, False])
def test_a_shortened_segment_is_damage_even_between_frames(replay, written, into_the_frame, listed):
    path = segment_paths(replay)[1]
    data = path.read_bytes()
    cut = data.index(written[30].SerializeToString()) - frames.OVERHEAD + into_the_frame
    last = max(record.seq_id for record in written if record.SerializeToString() in data)
    path.write_bytes(data[:cut])
    if not listed:
        (replay / "MANIFEST.json").unlink()
    with pytest.raises(AssertionError, match=f"{path.name} is damaged"):
        stored(replay)
    for check in (verify, recovered):
        assert [loss for finding in check(replay) for loss in finding.lost] == [Loss("go2", "s1", 31, last)]
    assert covered(stored(replay)) == covered(written)


def test_a_segment_overwritten_by_another_is_reported_lost(replay, written):
    first, second, *_ = segment_paths(replay)
    held = [record.seq_id for record in written if record.SerializeToString() in second.read_bytes()]
    second.write_bytes(first.read_bytes())
    (seen,), (finding,) = verify(replay), recovered(replay)
    assert seen.lost == finding.lost == [Loss("go2", "s1", held[0], held[-1])]
    assert (replay / finding.kept).read_bytes() == first.read_bytes()
    assert covered(stored(replay)) == covered(written)


def test_an_emptied_segment_is_described_in_words(replay, written):
    segment_paths(replay)[1].write_bytes(b"")
    assert "is missing or empty; " in str(verify(replay)[0])


def test_a_reader_is_told_of_damage_at_the_end_of_the_open_segment(replay):
    session = Session()
    session.notes(3)
    path = killed_after(replay, session.records)
    flip(path, path.read_bytes().index(session.records[-1].SerializeToString()) + 40)
    with pytest.warns(UserWarning, match="is damaged"):
        assert [record for record, _ in Log(replay).records()] == session.records[:-1]


def test_verify_outlasts_a_logger_that_recovers_between_its_two_looks(replay, monkeypatch):
    path = killed_after(replay, Session().records)
    path.write_bytes(path.read_bytes() + b"torn")
    monkeypatch.setattr("time.sleep", lambda _: recovered(replay))
    assert [finding for finding in verify(replay) if finding.kind != "manifest"] == []


def test_a_segment_that_the_disk_cannot_read_is_named_and_left_alone(replay, written):
    path = segment_paths(replay)[-1]
    path.unlink()
    path.symlink_to("/proc/self/mem")  # it opens, and reading its first page fails as a bad sector does
    with pytest.raises(OSError, match=f"Input/output error.*{path.name}"):
        LogWriter(replay)
    assert path.is_symlink()


@pytest.mark.parametrize(("victim", "missing"), [(4, [1, 0]), (5, [0, 0]), (6, [0, 1]), (9, [0, 1])])
def test_a_lost_record_is_counted_against_its_own_mission(replay, victim, missing):
    session = Session()
    session.mission("aa01", steps=0), session.notes(1), session.mission("aa02", steps=0)
    write_log(replay, session.records)
    (path,) = segment_paths(replay)
    flip(path, path.read_bytes().index(session.records[victim].SerializeToString()) + 10)
    recovered(replay)
    assert [Log(replay).mission(id).missing for id in ("aa01", "aa02")] == missing
