"""Days in a robot's life, written into an archive, and bundles made to order."""

import zlib

import numpy as np

from shadowhound.adapters import bundles
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.settings import load_settings
from shadowhound.step_messages import step_message
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.recorder import Recorder
from shadowhound.trajectory.writer import LogWriter
from shadowhound.v1 import trajectory_pb2 as log
from shadowhound.v1.common_pb2 import DOMAIN_SIM, Detection, MissionResult, SkillResult, StepOutcome
from shadowhound_nightly.settings import NightlySettings

NOBODY = "127.0.0.1:1"
LORA = {"language/adapter_config.json": b"{}", "language/adapter_model.safetensors": b"weights"}


def settings_in(folder, **fields):
    quick = folder / "quick.yaml"
    quick.parent.mkdir(exist_ok=True)
    quick.write_text("rpc: {reconnect_s: 0.01, call_timeout_s: 60}")
    usual = {"logger_address": NOBODY, "brainstem_address": NOBODY, "least_missions": 1, "rollout_workers": 1}
    return load_settings(NightlySettings, None, data_dir=folder, budgets_file=quick, **usual | fields)


def bag_of_words(_name):
    """In place of the sentence model, which takes seconds to import."""

    def embed(texts):
        vectors = np.zeros((len(texts), 64), np.float32)
        for vector, text in zip(vectors, texts, strict=True):
            vector[[zlib.crc32(word.encode()) % 64 for word in text.split()]] = 1
        return vectors

    return embed


def archive(folder, records, robot="go2"):
    for record in records:
        record.robot_id = robot
    with LogWriter(folder / "archive" / robot) as writer:
        writer.append([*map(Entry.of, records)])
        writer.seal()


class Diary:
    """One session's records, made up."""

    count = 0

    def __init__(self, domain=DOMAIN_SIM, **settings):
        self.records = []
        self._recorder = Recorder("go2", domain, lambda: len(self.records) * 1e-6, self.records.append)
        self._recorder.start_session(settings)

    def mission(self, text, *steps, success=True, said=None, extra=()):
        Diary.count += 1
        id, calls = f"{Diary.count:012x}", [*map(step_message, steps)]
        status = SkillResult.SUCCEEDED if success else SkillResult.FAILED
        ran = [] if said == "no" else [StepOutcome(call=c, result=SkillResult(status=status)) for c in calls]
        result = MissionResult(success=success, reason="done" if success else "blocked", steps=ran)
        for record in (
            log.Record(mission=log.MissionStart(text=text), context={"remembered": [{"label": "red ball"}]}),
            log.Record(deliberation=log.DeliberationRecord(reasoner="cortex", steps=calls)),
            *([log.Record(note=log.Note(name="operator", message=said))] if said else []),
            *extra,
            log.Record(mission_result=result),
        ):
            record.task_id = id
            self._recorder.write(record)
        return id

    def search(self, label, confidence, confirmed):
        check = log.Verification(candidate=Detection(label=label, confidence=confidence), confirmed=confirmed)
        call = log.Record(action=log.Action(skill="nav.find"), skill=log.SkillRecord())
        return self.mission(
            f"find the {label}", success=confirmed, extra=[log.Record(verification=check), call]
        )

    def rate(self, id, score):
        self._recorder.write(log.Record(rating=log.Rating(mission_id=id), outcome_score=score))


def false_alarms(label="cup", count=60, **settings):
    """A day on which every faint detection was false, which is enough for a perception adapter."""
    diary = Diary(verify="True", **settings)
    for number in range(count):
        diary.search(label, 0.9 if number % 2 else 0.5, confirmed=bool(number % 2))
    return diary


def make_bundle(folder, keys, version, files=(), **changes):
    """Signed with the key in the data directory `keys`."""
    contents = {bundles.GATE: b"{}", bundles.DATA: b"{}", **(dict(files) or {bundles.NAVIGATION: b"{}"})}
    for path, content in contents.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    key = signing_key(keys)
    fields = {
        "version": version,
        "robot": "go2",
        "night": "20270101_030000",
        "signer": public_key(key),
        "base_model": None,
        "source": bundles.Source(domain="sim", missions=1, through_ns=0),
        "learned": {kind: version for kind, paths in bundles.FILES.items() if paths[0] in contents},
        "files": {path: bundles.Digest.of(folder / path) for path in contents},
    }
    bundles.sign(folder, bundles.Manifest(**fields | changes), key)
    return folder
