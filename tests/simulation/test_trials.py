import subprocess
import sys

import pytest

from shadowhound.errors import UserError
from shadowhound.simulation.scene import Scene
from shadowhound.simulation.trials import run_trial
from shadowhound.v1.regression_pb2 import Trial

SCENE = Scene(goal=(1, 0)).model_dump_json()


@pytest.mark.parametrize(("field", "value"), [("scan_hz", 0), ("scan_noise", -1), ("linear_lag", -0.1)])
def test_conditions_that_cannot_be_simulated_are_named(field, value):
    with pytest.raises(UserError, match=field):
        run_trial(Trial(scene_json=SCENE, seconds=5, conditions_json=f'{{"{field}": {value}}}'))


def test_a_rollout_worker_loads_no_missions():
    code = "import sys, shadowhound.simulation.trials; sys.exit('shadowhound.missions' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
