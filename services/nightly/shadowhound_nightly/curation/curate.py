"""The curate stage: digest the new missions, then gather each side of the split."""

import hashlib
import statistics
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace
from pydantic import ValidationError

from shadowhound.adapters.bundles import DATA, Bundle
from shadowhound.errors import describe_invalid
from shadowhound.pilot.orders import Limits
from shadowhound.pretrained import sentence_embedder
from shadowhound.trajectory import Filter, Log, Mission
from shadowhound.trajectory.entries import is_name
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_nightly.curation.episodes import Episode, digest
from shadowhound_nightly.curation.experience import Experience, Ledger, read_ledger
from shadowhound_nightly.curation.judge import NoJudge, judge
from shadowhound_nightly.curation.legs import legs_of, rebuild
from shadowhound_nightly.orders import wording
from shadowhound_nightly.results import Curated, Pair, Provenance, Row, Searches, Share, Sighted
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.stored import load
from shadowhound_nightly.walks import Walk

HOLD_OUT_EVERY = 3  # missions


def curate(robot: Robot, settings: NightlySettings) -> Curated:
    warnings: list[str] = []
    log = Log(robot.archive, on_damage=warnings.append)
    ledger = read_ledger(robot, log)
    missions = [
        m for m in log.missions(Filter(robot=robot.name)) if m.domain in ("real", "sim") and is_name(m.id)
    ]
    domain = robot.card.domain or (missions[0].domain if missions else "sim")
    experience = Experience(robot, domain)

    known, considered = {episode.id for episode in experience.episodes}, experience.considered()
    # The newest may still have been running at the sync. An older one with no end was cut off.
    ended = [mission for mission in missions if mission.result or mission is not missions[0]]
    fresh = [mission for mission in reversed(ended) if mission.domain == domain and mission.id not in known]
    curated = Curated(
        domain="real" if domain == "real" else "sim",
        apart=sum(mission.domain != domain for mission in missions),
        warnings=warnings,
    )
    if (count := len(known - considered) + len(fresh)) < settings.least_missions:
        why = f"too little data, with {count} new {domain} missions of the {settings.least_missions} needed"
        return replace(curated, too_little=why)

    _take_in(fresh, log, ledger, experience, settings, warnings)
    episodes, ratings = experience.episodes, ledger.ratings
    newest = next(reversed(ledger.sessions.values()), {})
    training, held_out = _split(episodes, ratings, _spent(robot.incumbent(domain)))
    return replace(
        curated,
        new=[_row(episode, ratings.get(episode.id)) for episode in episodes if episode.id not in considered],
        known=len(episodes),
        through_ns=episodes[-1].started_ns,
        limits=_limits(newest),
        local_model=newest.get("local_model"),
        training=training,
        held_out=held_out,
        searches=_searches(episodes, ratings),
    )


def _take_in(
    missions: Sequence[Mission],
    log: Log,
    ledger: Ledger,
    experience: Experience,
    settings: NightlySettings,
    warnings: list[str],
) -> None:
    """Each becomes an episode, and takes its side of the split for good."""
    if not missions:
        return
    vectors = sentence_embedder(settings.local_embeddings_model)([mission.text for mission in missions])
    judging, strata = settings.judge, Counter(map(_stratum, experience.episodes))
    # In an order that has nothing to do with the day's, so that a routine cannot fall in step with the split.
    for number in sorted(range(len(missions)), key=lambda n: hashlib.sha256(b"%d" % n).digest()):
        mission, session = missions[number], ledger.sessions.get(missions[number].session, {})
        records = [logged.record for logged in log.mission_records(mission)]
        episode = digest(mission, records)
        episode.verified = session.get("verify") == "True"
        episode.words, episode.view = vectors[number].astype("<f4").tobytes(), _mean_view(records)
        episode.familiarity = _familiarity(episode, experience.episodes)
        try:
            _keep_cases(episode, records, _limits(session), experience)
        except ValidationError as error:  # one wild pose must not end every night from now on
            warnings.append(f"Mission {mission.id} cannot be rebuilt: {describe_invalid(error)[:200]}")
        if judging and mission.result and mission.result.steps and mission.result.reasoner != "operator":
            try:
                episode.judgement = judge(mission.text, mission.result, settings)
            except NoJudge as error:
                judging = False
                warnings.append(f"No model judged the missions: {error}")
        strata[_stratum(episode)] += 1
        episode.held_out = strata[_stratum(episode)] % HOLD_OUT_EVERY == 0
        experience.add(episode)


def _stratum(episode: Episode) -> tuple[bool, ...]:
    """Missions that teach the same things are split among themselves, so that each side gets its share."""
    return bool(episode.plan), bool(episode.cases), episode.searched


def _keep_cases(episode: Episode, records: Sequence[Record], limits: Limits, experience: Experience) -> None:
    for number, leg in enumerate(legs_of(records), 1):
        slow = not leg.failed and leg.is_slow(limits.forward)
        if slow and "slow" not in episode.events:
            episode.events.append("slow")
        if slow or leg.went_badly:
            scene = rebuild(leg, f"{episode.id}-{number}")
            if scene and experience.add_case(Walk(scene, leg.stand_off)):
                episode.cases.append(scene.name)


def _mean_view(records: Iterable[Record]) -> bytes:
    views = [view for record in records if (view := record.navigation.perception.camera_embedding)]
    alike = [np.frombuffer(view, "<f4") for view in views if len(view) == len(views[0]) and not len(view) % 4]
    return np.mean(alike, axis=0).astype("<f4").tobytes() if alike else b""


def _familiarity(episode: Episode, others: Sequence[Episode]) -> float:
    """The similarity of the nearest other mission, by its words or by its view, whichever is less."""

    def nearest(own: bytes, theirs: Iterable[bytes]) -> float:
        vector = np.frombuffer(own, "<f4")
        rows = np.frombuffer(b"".join(row for row in theirs if len(row) == len(own)), "<f4")
        rows = rows.reshape(-1, len(vector))
        lengths = np.linalg.norm(rows, axis=1) * np.linalg.norm(vector)
        return float(np.nan_to_num(rows @ vector / np.maximum(lengths, 1e-9)).max(initial=0))

    by_words = nearest(episode.words, (other.words for other in others))
    return min(by_words, nearest(episode.view, (other.view for other in others)) if episode.view else 1)


def _spent(incumbent: Bundle | None) -> set[str]:
    """The missions whose sentences let a LoRA through the gate. From then on they are trained on."""
    sources = load(incumbent.folder / DATA, Provenance).kinds.get("language") if incumbent else None
    return {*sources.training, *sources.held_out} if sources else set()


def _split(episodes: Sequence[Episode], ratings: Mapping[str, float], spent: set[str]) -> tuple[Share, Share]:
    """Training and held out. A wording that is on both sides is only trained on."""
    training, held_out = Share(), Share()
    meanings: dict[str, list[Pair | None]] = {}  # by wording, newest first; None where it was faulted
    taught = set()
    for episode in reversed(episodes):
        share, rating = held_out if episode.held_out else training, ratings.get(episode.id)
        share.missions.append(episode.id)
        if episode.moved:
            share.moved.append(episode.id)
        share.cases += episode.cases
        share.detections += _detections(episode, rating)
        if episode.plan:
            pair = None if episode.is_faulted(rating) else Pair(episode.text, episode.plan, episode.id)
            meanings.setdefault(wording(episode.text), []).append(pair)
            if not episode.held_out or episode.id in spent:
                taught.add(wording(episode.text))
    for words, (newest, *earlier) in meanings.items():
        # Words that meant something else the time before may depend on the occasion.
        if newest and next(filter(None, earlier), newest).steps == newest.steps:
            (training if words in taught else held_out).pairs.append(newest)
    return training, held_out


def _detections(episode: Episode, rating: float | None) -> list[Sighted]:
    """A detector's own word that it found something is no evidence, unless the operator has rated that."""
    if episode.verdicts or rating is None:
        return episode.verdicts
    return [replace(found, true=rating > 0.5) for found in episode.found]


def _searches(episodes: Sequence[Episode], ratings: Mapping[str, float]) -> dict[str, Searches]:
    groups = {
        name: [episode for episode in episodes if episode.searched and episode.verified == verified]
        for name, verified in (("with", True), ("without", False))
    }
    return {
        name: Searches(
            len(group),
            sum(episode.score(ratings.get(episode.id))[0] > 0.5 for episode in group),
            statistics.fmean(episode.seconds for episode in group),
        )
        for name, group in groups.items()
        if group
    }


def _limits(session: Mapping[str, str]) -> Limits:
    names = Limits.__struct_fields__
    return Limits(**{name: float(session[f"max_{name}"]) for name in names if f"max_{name}" in session})


def _row(episode: Episode, rating: float | None) -> Row:
    score, by = episode.score(rating)
    return Row(episode.id, episode.text, episode.reason, score, by, episode.tags(rating), episode.held_out)
