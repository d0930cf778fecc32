"""The train and gate stages, for one robot."""

from shadowhound.adapters.bundles import FILES, LANGUAGE, NAVIGATION, PERCEPTION, Digest, version_of
from shadowhound.adapters.kinds import Navigation, Perception
from shadowhound.simulation.conditions import Conditions
from shadowhound_nightly.curation.experience import Experience
from shadowhound_nightly.gate import language as language_gate
from shadowhound_nightly.gate import navigation as navigation_gate
from shadowhound_nightly.gate import perception as perception_gate
from shadowhound_nightly.gate.verdicts import LEAST_CASES
from shadowhound_nightly.night import Work
from shadowhound_nightly.orders import teachable
from shadowhound_nightly.results import KINDS, Curated, GateReport, Kind, Trained, Verdict
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.settings import NightlySettings
from shadowhound_nightly.training import body_fit, language, navigation, perception
from shadowhound_nightly.walks import GATE_SEEDS, Course, generated


class Learning:
    """The incumbent is what the robot runs now, and a candidate is what tonight would put in its place."""

    def __init__(self, work: Work, settings: NightlySettings) -> None:
        self._work, self._settings = work, settings
        self._robot = Robot(settings.data_dir, work.robot)
        self._curated = work.need("curate", Curated)
        self._experience = Experience(self._robot, self._curated.domain)
        self._incumbent = self._robot.incumbent(self._curated.domain)
        self._incumbent_navigation = self._incumbent.navigation if self._incumbent else Navigation()

    def train(self, kind: Kind) -> Trained:
        curated, folder = self._curated, self._work.candidate
        if kind == "navigation":
            if not body_fit.is_enough(self._held_out_motion()[0]):
                return Trained(skipped="the held-out missions move too little for the gate to know the body")
            return navigation.train(self._robot, curated, self._incumbent_navigation, folder, self._settings)
        if kind == "language":
            return language.train(curated, folder, self._settings)
        if (count := len(curated.held_out.detections)) < LEAST_CASES:
            return Trained(skipped=f"{count} detections are held out, and a gain shows only in {LEAST_CASES}")
        return perception.train(curated, folder)

    def gate(self) -> GateReport:
        gates = {
            "navigation": self._gate_navigation,
            "language": self._gate_language,
            "perception": self._gate_perception,
        }
        kinds = [kind for kind in KINDS if not self._work.need(f"train-{kind}", Trained).skipped]
        paths = [path for kind in kinds for path in FILES[kind]]
        return GateReport(
            incumbent=version_of(self._incumbent),
            tested={path: Digest.of(self._work.candidate / path).sha256 for path in paths},
            verdicts=[gates[kind]() for kind in kinds],
        )

    def _held_out_motion(self) -> tuple[list[body_fit.Run], Conditions]:
        """The gate fits a body of its own, on which a candidate with a wrong one is found out."""
        return body_fit.logged(self._robot, self._curated.domain, self._curated.held_out.moved)

    def _gate_navigation(self) -> Verdict:
        curated, walk = self._curated, self._experience.walk
        rooms = generated(GATE_SEEDS, curated.known, self._settings.gate_rooms)
        body = body_fit.fit(*self._held_out_motion())
        return navigation_gate.compare(
            self._incumbent_navigation,
            Navigation.model_validate_json((self._work.candidate / NAVIGATION).read_bytes()),
            Course([*map(walk, curated.held_out.cases), *rooms], body, curated.limits),
            [*map(walk, curated.training.cases)],
            self._settings,
        )

    def _gate_language(self) -> Verdict:
        curated, incumbent, model = self._curated, self._incumbent, self._curated.local_model
        assert model
        old = incumbent.language if incumbent and incumbent.manifest.base_model == model else None
        return language_gate.compare(
            language_gate.planner(model, old),
            language_gate.planner(model, self._work.candidate / LANGUAGE),
            teachable(curated.held_out.pairs),
            teachable(curated.training.pairs) if old else (),
        )

    def _gate_perception(self) -> Verdict:
        return perception_gate.compare(
            self._incumbent.perception if self._incumbent else Perception(),
            Perception.model_validate_json((self._work.candidate / PERCEPTION).read_bytes()),
            self._curated.held_out.detections,
        )
