"""Whole nights, on days that are enough for a perception adapter and nothing slower."""

import sys
from datetime import datetime, time

import msgspec
import pytest
from filelock import FileLock

from shadowhound.adapters.bundles import DATA, GATE, NAVIGATION, PERCEPTION, Source, versions_in
from shadowhound.adapters.keys import signing_key
from shadowhound.errors import UserError
from shadowhound_nightly import learning, report, stages
from shadowhound_nightly.night import Night
from shadowhound_nightly.results import Outcome, Provenance, Sources
from shadowhound_nightly.robots import Card, Robot
from shadowhound_nightly.service import next_time
from shadowhound_nightly.settings import MOST_ATTEMPTS, STAGES
from shadowhound_nightly.stored import load, save
from tests.nightly.rig import LORA, NOBODY, Diary, archive, false_alarms, make_bundle, settings_in

pytestmark = pytest.mark.usefixtures("quick_embeddings")


@pytest.fixture
def without_plots(monkeypatch):
    monkeypatch.setattr(report, "_day_plots", lambda *_: ())
    monkeypatch.setattr(report, "_kind_plots", lambda *_: ())


def run(folder, only=None, **fields):
    return stages.run(settings_in(folder, **fields), lambda *_: None, only)


def outcome(night):
    return night.need("outcome", Outcome).robots["go2"]


def test_a_night_ships_what_passed_says_where_it_came_from_and_leaves_a_report(tmp_path):
    day = false_alarms()
    day.mission("<script>alert(1)</script> $\\frac$", success=False)
    archive(tmp_path, day.records)
    signing_key(tmp_path)  # as `shadowhound nightly key` does, before any night
    night = run(tmp_path)
    assert (tmp_path / "nightly").stat().st_mode & 0o007 == 0
    assert (outcome(night).version, outcome(night).shipped) == (1, ["perception"])
    assert NOBODY in night.need("outcome", Outcome).missed

    bundle = Robot(tmp_path, "go2").incumbent("sim")
    assert bundle.perception.thresholds == {"cup": 0.7}
    sources = load(bundle.folder / DATA, Provenance).kinds["perception"]
    assert len({*sources.training, *sources.held_out}) == len(sources.training + sources.held_out) == 61
    page = night.report.read_text()
    assert "<script" not in page
    for expected in (
        "&lt;script&gt;",
        "data:image/png",
        "to 100% over 20 held-out cases",
        "A cup is believed",
        "<th>With<td>60<td>50%",
    ):
        assert expected in page


@pytest.mark.usefixtures("without_plots")
class TestNights:
    @pytest.fixture(autouse=True)
    def day(self, tmp_path):
        archive(tmp_path, false_alarms().records)

    def test_too_little_data_ships_nothing_and_is_kept_for_another_night(self, tmp_path):
        first = outcome(run(tmp_path, least_missions=61))
        assert (first.version, first.failed) == (None, False)
        assert "too little data, with 60 new sim missions of the 61 needed" in first.summary
        (more := Diary()).mission("sit")
        archive(tmp_path, more.records)
        assert outcome(run(tmp_path, least_missions=61)).version == 1
        assert "with 0 new" in outcome(run(tmp_path)).summary

    def test_each_stage_runs_alone_but_not_out_of_turn(self, tmp_path):
        with pytest.raises(UserError, match="gate comes after curate"):
            run(tmp_path, "gate")
        nights = [run(tmp_path, stage) for stage in STAGES]
        assert Night.all(tmp_path) == nights[:1]
        assert outcome(nights[-1]).version == 1

    @pytest.mark.parametrize("file", ["curate", "train-perception", "gate", "sign", "outcome"])
    def test_a_crash_before_any_write_is_resumed_and_ships_once(self, tmp_path, monkeypatch, file):
        def dying(path, value, save=save):
            if path.stem == file:
                raise KeyboardInterrupt
            save(path, value)

        with monkeypatch.context() as patch:
            patch.setattr("shadowhound_nightly.night.save", dying)
            with pytest.raises(KeyboardInterrupt):
                run(tmp_path)
        night = run(tmp_path)
        assert Night.all(tmp_path) == [night]
        assert [outcome(night).version] == versions_in(Robot(tmp_path, "go2").bundles) == [1]

    def test_a_night_that_keeps_being_killed_ends_by_saying_so(self, tmp_path, monkeypatch):
        monkeypatch.setattr(learning.Learning, "train", lambda *_: sys.exit())
        for _ in range(MOST_ATTEMPTS):
            with pytest.raises(SystemExit):
                run(tmp_path)
        assert "train failed: the night was interrupted 3 times" in outcome(run(tmp_path)).summary

    def test_a_candidate_that_changed_after_the_gate_is_not_signed_and_other_robots_go_on(self, tmp_path):
        archive(tmp_path, false_alarms().records, robot="other")
        for stage in ("curate", "train", "gate"):
            night = run(tmp_path, stage)
        (night.work("go2").candidate / PERCEPTION).write_text('{"thresholds": {"cup": 1}}')
        robots = run(tmp_path).need("outcome", Outcome).robots
        assert (robots["go2"].failed, robots["other"].version) == (True, 1)
        assert "changed since the gate" in robots["go2"].summary
        assert Robot(tmp_path, "go2").incumbent("sim") is None
        assert "<h2>other" not in report.render(night, only="go2")

    def test_a_later_night_must_beat_the_last_and_its_version_only_rises(self, tmp_path):
        run(tmp_path)
        archive(tmp_path, false_alarms().records)
        assert "no gain is shown" in outcome(run(tmp_path)).summary
        Robot(tmp_path, "go2").save_card(Card(domain="sim", chosen=1, highest=7, barred=[7]))
        archive(tmp_path, false_alarms("hat").records)
        assert outcome(run(tmp_path)).version == 8
        assert Robot(tmp_path, "go2").incumbent("sim").perception.thresholds == {"cup": 0.7, "hat": 0.7}

    def test_a_second_night_at_once_is_refused(self, tmp_path):
        with FileLock(tmp_path / "nightly/night.lock"), pytest.raises(UserError, match="another night"):
            run(tmp_path)


def test_what_was_rolled_back_does_not_return_inside_a_waiting_bundle(tmp_path):
    robot = Robot(tmp_path, "go2")
    for version in (2, 3):
        files = {GATE: b'{"incumbent": %d}' % (version - 1), PERCEPTION: b"{}"}
        make_bundle(robot.bundles / str(version), tmp_path, version, files)
    assert robot.waiting("sim").version == 3
    assert robot.waiting("real") is None
    robot.save_card(Card(domain="sim", chosen=0, highest=1, barred=[1]))
    assert robot.incumbent("sim") is None


def test_an_adapter_is_carried_until_it_is_beaten_and_a_lora_until_the_model_changes(tmp_path, without_plots):
    robot, sources = Robot(tmp_path, "go2"), Sources(["a"], ["b"], 3)
    provenance = msgspec.json.encode(Provenance(kinds={"navigation": sources, "language": sources}))
    files = LORA | {NAVIGATION: b'{"tuned": {"pace": 0.7}}', DATA: provenance}
    make_bundle(robot.bundles / "1", tmp_path, 1, files, base_model="old")
    for label, model, learned in (
        ("cup", "old", {"navigation": 1, "language": 1, "perception": 2}),
        ("hat", "new", {"navigation": 1, "perception": 3}),
    ):
        archive(tmp_path, false_alarms(label, local_model=model).records)
        run(tmp_path)
        bundle = robot.incumbent("sim")
        assert (bundle.manifest.learned, bundle.navigation.tuned) == (learned, {"pace": 0.7})
        assert load(bundle.folder / DATA, Provenance).kinds["navigation"] == sources


def test_no_bundle_is_pruned_before_the_robot_has_been_offered_it(tmp_path):
    robot = Robot(tmp_path, "go2")
    for version in range(1, 9):
        make_bundle(robot.bundles / str(version), tmp_path, version)
    robot.save_card(Card(domain="sim", chosen=0, highest=1, barred=[1]))
    robot.prune(on_board=[])
    assert sorted(versions_in(robot.bundles)) == [*range(2, 9)]


def test_a_simulated_robots_visit_prunes_no_bundle_of_the_real_one_with_its_name(tmp_path):
    robot = Robot(tmp_path, "go2")
    make_bundle(robot.bundles / "1", tmp_path, 1, source=Source(domain="real", missions=1, through_ns=0))
    for version in range(2, 9):
        make_bundle(robot.bundles / str(version), tmp_path, version)
    robot.save_card(Card(domain="sim", chosen=8, highest=8))
    robot.prune(on_board=range(4, 9))
    assert versions_in(robot.bundles) == [8, 7, 6, 5, 4, 1]


def test_a_night_does_not_open_up_a_folder_that_its_owner_has_closed(tmp_path):
    (tmp_path / "nightly").mkdir(0o700)
    stages.run(settings_in(tmp_path), lambda *_: None, only="sync")
    assert (tmp_path / "nightly").stat().st_mode & 0o077 == 0


def test_the_next_night_is_today_or_tomorrow():
    assert next_time(time(3), datetime(2027, 1, 31, 2, 59)) == datetime(2027, 1, 31, 3)
    assert next_time(time(3), datetime(2027, 1, 31, 3)) == datetime(2027, 2, 1, 3)
