"""What a robot's store takes, refuses and goes back to."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from shadowhound.adapters.bundles import MANIFEST, NAVIGATION, SIGNATURE, Source
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.adapters.settings import AdapterSettings
from shadowhound.adapters.store import KEPT, Store
from shadowhound.errors import UserError
from shadowhound.settings import load_settings
from tests.nightly.rig import LORA, make_bundle


@pytest.fixture
def store(tmp_path):
    trusted = public_key(signing_key(tmp_path / "spark"))
    return Store(load_settings(AdapterSettings, None, data_dir=tmp_path / "thor", nightly_keys=trusted))


@pytest.fixture
def bundle(tmp_path):
    return lambda version, keys="spark", **changes: make_bundle(
        tmp_path / f"bundle-{version}", tmp_path / keys, version, **changes
    )


def stage(store, folder):
    manifest = store.begin_staging((folder / MANIFEST).read_bytes(), (folder / SIGNATURE).read_bytes())
    for path in manifest.files:
        store.receive(manifest, path, (folder / path).read_bytes())
    store.finish_staging()


def running(store):
    chosen = store.choose()[0]
    return chosen.version if chosen else 0


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"keys": "stranger"}, "not trusted"),
        ({"robot": "other"}, "for the robot 'other'"),
        ({"source": Source(domain="real", missions=1, through_ns=0)}, "learned from real records"),
        ({"files": LORA, "base_model": "another/model"}, "not SHADOWHOUND_LOCAL_MODEL"),
        ({"files": {NAVIGATION: b'{"tuned": {"least_gap": 0}}'}}, "cannot be tuned"),
        ({"files": {NAVIGATION: b'{"limits": {"forward": 3}}'}}, "limits: unknown name"),
        ({"files": {NAVIGATION: b'{"dynamics": {"width": 0.01}}'}}, "width: unknown name"),
        ({"files": {NAVIGATION: b'{"dynamics": {"delay": NaN}}'}}, "delay"),
    ],
)
def test_a_bundle_that_does_not_fit_is_refused(store, bundle, changes, why):
    stage(store, bundle(1))
    with pytest.raises(UserError, match=why):
        stage(store, bundle(2, **changes))
    assert running(store) == 1


def test_an_unsigned_or_older_bundle_is_refused(store, bundle):
    stage(store, bundle(2))
    for version in (1, 2):
        with pytest.raises(UserError, match="has had version 2"):
            stage(store, bundle(version))
    (unsigned := bundle(3)).joinpath(SIGNATURE).write_bytes(b"")
    with pytest.raises(UserError, match="not signed"):
        stage(store, unsigned)


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_no_change_to_any_file_gets_through(store, bundle, tmp_path, data):
    original = tmp_path / "bundle-1" if (tmp_path / "bundle-1").exists() else bundle(1)
    altered = shutil.copytree(original, tmp_path / "altered", dirs_exist_ok=True)
    path = data.draw(st.sampled_from(sorted(altered.iterdir())))
    content = path.read_bytes()
    at, cut = data.draw(st.integers(0, len(content))), data.draw(st.integers(0, 3))
    changed = content[:at] + data.draw(st.binary(max_size=3)) + content[at + cut :]
    path.write_bytes(changed if changed != content else content + b" ")
    with pytest.raises(UserError):
        stage(store, altered)
    assert store.versions() == []


def test_only_the_manifests_files_are_written(store, bundle):
    folder = bundle(1)
    manifest = store.begin_staging((folder / MANIFEST).read_bytes(), (folder / SIGNATURE).read_bytes())
    with pytest.raises(UserError, match="not in its manifest"):
        store.receive(manifest, "../site.json", b"{}")
    with pytest.raises(ValueError, match="the files must be"):
        bundle(2, files={NAVIGATION: b"{}", "weights.pkl": b""})


def test_a_rollback_bars_the_abandoned_bundle_for_good(store, bundle):
    for version in (1, 2, 3):
        stage(store, bundle(version))
    store.roll_back()
    assert running(store) == 2
    with pytest.raises(UserError, match="barred"):
        store.roll_back(3)
    shutil.rmtree(store.folder / "3")
    with pytest.raises(UserError, match="has had version 3"):
        stage(store, bundle(3))
    store.roll_back(0)
    assert (running(store), sorted(store.barred())) == (0, [1, 2, 3])


def test_a_rollback_also_bars_a_newer_bundle_that_was_being_passed_over(store, bundle, tmp_path):
    trusted = public_key(signing_key(tmp_path / "spark"))
    with_model = Store(
        load_settings(
            AdapterSettings, None, data_dir=tmp_path / "thor", nightly_keys=trusted, local_model="m"
        )
    )
    stage(with_model, bundle(1))
    stage(with_model, bundle(2, files=LORA, base_model="m"))
    assert (running(with_model), running(store)) == (2, 1)
    store.roll_back(0)
    assert running(with_model) == 0


def test_a_kept_bundle_is_verified_again_before_it_runs(store, bundle):
    for version in (1, 2, 3):
        stage(store, bundle(version))
    (store.folder / "2" / NAVIGATION).write_text("[]")
    with pytest.raises(UserError, match="version 2 cannot be used"):
        store.roll_back(2)
    assert running(store) == 3
    store.roll_back()
    assert running(store) == 1
    assert "failed to load" in store.barred()[2]


def test_old_bundles_are_pruned_but_never_the_one_in_use(store, bundle):
    for version in range(1, KEPT + 3):
        stage(store, bundle(version))
    store.prune(in_use=[1])
    assert store.versions() == [*range(KEPT + 2, 2, -1), 1]


def test_a_night_and_the_service_can_use_the_signing_key_at_once(tmp_path):
    key = public_key(signing_key(tmp_path))
    with ThreadPoolExecutor(4) as pool:
        assert {*map(public_key, pool.map(signing_key, [tmp_path] * 200))} == {key}


def test_the_signing_key_is_made_once_and_only_its_owner_can_read_it(tmp_path):
    assert public_key(signing_key(tmp_path)) == public_key(signing_key(tmp_path))
    assert (tmp_path / "nightly/private/signing.pem").stat().st_mode & 0o077 == 0
