"""version1/ was written by the first release, and every later one must read it. Never regenerate it.

It has every kind of record, in a sealed segment and in one that a killed logger left open.
"""

import json
import shutil
from pathlib import Path

import msgspec
import pytest

from shadowhound.trajectory import Log
from shadowhound.trajectory.index import Indexer
from shadowhound.trajectory.plain import plain_record, to_json
from shadowhound.trajectory.recovery import verify
from shadowhound.trajectory.writer import LogWriter
from tests.trajectory.records import Session, Unsynced, contents, entries, stored, write_log

VERSION1 = Path(__file__).parent / "version1"


@pytest.fixture
def replay(tmp_path):
    return shutil.copytree(VERSION1 / "replay", tmp_path / "replay")


def leaves(value, path=()):
    if not isinstance(value, dict | list):
        return {(path, value)}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {leaf for key, inner in items for leaf in leaves(inner, (*path, key))}


def assert_whole(replay):
    assert verify(replay) == []
    log = Log(replay, on_damage=pytest.fail)
    lines = (VERSION1 / "records.jsonl").read_bytes().splitlines()
    for line, logged in zip(lines, log.records(), strict=True):
        # A later release may add fields, and may change none.
        assert leaves(json.loads(line)) <= leaves(json.loads(to_json(plain_record(logged))))
    assert [(m.id, m.text, m.outcome, m.fallbacks, dict(m.calls)) for m in log.missions()] == [
        ("f7f9b7fb25e9", "find the red ball", "unfinished", 0, {}),
        ("9957a401509d", "go to the door", "succeeded", 1, {"nav.goto": 1}),
    ]
    assert (len(lines), log.missing()) == (12, 1)


def test_a_version_1_log_opens_whole(replay):
    assert_whole(replay)


def test_a_logger_takes_over_a_version_1_log_and_knows_what_it_holds(replay):
    with LogWriter(replay, Unsynced()) as writer:
        assert writer.findings == []
        assert writer.append(entries(stored(replay))) == []
    assert_whole(replay)


def test_rebuilding_the_manifest_leaves_a_sealed_version_1_segment_as_it_was(replay):
    sealed = replay / "segments/seg_20270104_001.wal"
    before = sealed.read_bytes()
    (replay / "MANIFEST.json").unlink()
    LogWriter(replay, Unsynced()).close()
    assert sealed.read_bytes() == before


def test_a_rating_is_found_in_a_segment_whose_seal_does_not_list_ratings(tmp_path, monkeypatch):
    session = Session()
    session.mission("aa01"), session.mission("aa02")
    session.add(rating={"mission_id": "aa01"}, outcome_score=1)
    newest = session.add(rating={"mission_id": "aa01", "comment": "wrong ball"}, outcome_score=0)
    session.notes(50)
    with monkeypatch.context() as first_release:
        index = Indexer.index
        first_release.setattr(
            Indexer, "index", lambda self: msgspec.structs.replace(index(self), ratings=msgspec.UNSET)
        )
        write_log(tmp_path, session.records, segment_bytes=4000)
    assert not any(b'"ratings"' in data for data in contents(tmp_path).values())
    log = Log(tmp_path)
    assert log.rating(log.mission("aa01")).record == newest
    assert log.rating(log.mission("aa02")) is None
