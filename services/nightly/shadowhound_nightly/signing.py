"""The sign stage, for one robot: what passed the gate is bundled with the rest of what the robot has."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from shadowhound.adapters import bundles
from shadowhound.adapters.bundles import DATA, FILES, GATE, Bundle, Digest, Manifest, Source, version_of
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.durable import publish_durably
from shadowhound.errors import UserError
from shadowhound_nightly.curation.experience import Experience
from shadowhound_nightly.night import Work
from shadowhound_nightly.results import Curated, GateReport, Provenance, Signed, Sources, Trained
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.stored import load, save


def sign(work: Work, settings: NightlySettings) -> Signed:
    robot, curated = Robot(settings.data_dir, work.robot), work.need("curate", Curated)
    incumbent, version = robot.incumbent(curated.domain), None
    if incumbent and incumbent.manifest.night == work.night:
        version = incumbent.version  # it was signed just before a crash
    elif work.need("gate", GateReport).passed:
        version, draft = robot.next_version(), robot.bundles / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        learned = _fill(draft, work, incumbent, version)
        key = signing_key(settings.data_dir)
        paths = [GATE, DATA, *(path for kind in learned for path in FILES[kind])]
        manifest = Manifest(
            version=version,
            robot=robot.name,
            night=work.night,
            signer=public_key(key),
            base_model=curated.local_model if "language" in learned else None,
            source=Source(domain=curated.domain, missions=curated.known, through_ns=curated.through_ns),
            learned=learned,
            files={path: Digest.of(draft / path) for path in paths},
        )
        bundles.sign(draft, manifest, key)
        publish_durably(draft, robot.bundles / str(version))
    Experience(robot, curated.domain).mark_considered([row.id for row in curated.new])
    return Signed(version=version)


def _fill(draft: Path, work: Work, incumbent: Bundle | None, version: int) -> dict[str, int]:
    """Write the bundle's files. Returns each kind of adapter, with the version that first carried it."""
    curated, gate = work.need("curate", Curated), work.need("gate", GateReport)
    if gate.incumbent != version_of(incumbent):
        raise UserError(
            f"the robot has left version {gate.incumbent}, which the candidate was tested against"
        )
    learned: dict[str, int] = {}
    sources: dict[str, Sources] = {}
    if incumbent:
        learned = dict(incumbent.manifest.learned)
        if incumbent.manifest.base_model != curated.local_model:
            learned.pop("language", None)  # a LoRA is of no use once the model has changed
        sources = load(incumbent.folder / DATA, Provenance).kinds
        for carried in learned.keys() - {*gate.passed}:
            _copy(FILES[carried], incumbent.folder, draft)
    for kind in gate.passed:
        _copy(FILES[kind], work.candidate, draft)
        for path in FILES[kind]:
            if Digest.of(draft / path).sha256 != gate.tested[path]:
                raise UserError(f"{work.candidate / path} has changed since the gate tested it")
        trained = work.need(f"train-{kind}", Trained)
        held_out = sorted({*curated.held_out.missions} - {*trained.missions})
        learned[kind], sources[kind] = version, Sources(trained.missions, held_out, trained.synthetic)
    save(draft / DATA, Provenance(kinds={kind: sources[kind] for kind in learned}))
    save(draft / GATE, gate)
    return learned


def _copy(paths: Iterable[str], source: Path, draft: Path) -> None:
    for path in paths:
        (draft / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / path, draft / path)
