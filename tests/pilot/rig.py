"""A pilot in lock-step with the planar engine, for tests that give several orders or tamper with senses."""

import itertools

from msgspec.structs import replace

from shadowhound.budgets import load_budgets
from shadowhound.geometry import STILL
from shadowhound.pilot.events import Finished, Notice, Progress
from shadowhound.pilot.orders import Begin
from shadowhound.pilot.pilot import Pilot
from shadowhound.senses import Senses
from shadowhound.simulation.conditions import WIRED
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Scene, Wall

BUDGETS = load_budgets().control


def room(half=4.0, **contents):
    corners = ((-half, -half), (half, -half), (half, half), (-half, half))
    return Scene(walls=(Wall(points=corners, closed=True), *contents.pop("walls", ())), **contents)


class Rig:
    def __init__(self, scene=None, conditions=WIRED, *, rate=50, seed=0, pilot=None, **faults):
        self.engine = PlanarEngine(scene or room(), seed, replace(conditions, **faults))
        self.pilot = pilot or Pilot(BUDGETS)
        self.tamper = lambda senses: senses
        self.dt = 1 / rate
        self.commands, self.events = [STILL], []
        self._senses, self._ids = Senses(), itertools.count(1)

    def tick(self):
        command, events = self.pilot.tick(self.engine.now, self.tamper(self._senses))
        self._senses = self.engine.step(command, self.dt)
        self.commands.append(command)
        self.events += events
        return events

    def wait(self, seconds):
        """Returns the commands sent meanwhile."""
        ticks = max(round(seconds / self.dt), 1)
        for _ in range(ticks):
            self.tick()
        return self.commands[-ticks:]

    def begin(self, order, **options):
        order_id = next(self._ids)
        self.pilot.request(Begin(order_id, order, **options))
        return order_id

    def finish(self, order_id, seconds=90):
        for _ in range(round(seconds / self.dt)):
            for event in self.tick():
                if isinstance(event, Finished) and event.order_id == order_id:
                    return event
        raise AssertionError(f"order {order_id} did not end in {seconds} s")

    def do(self, order, **options):
        return self.finish(self.begin(order, **options))

    def finished(self):
        return [event for event in self.events if isinstance(event, Finished)]

    def progress(self):
        return [event for event in self.events if isinstance(event, Progress)]

    def notices(self, name):
        return [event for event in self.events if isinstance(event, Notice) and event.name == name]
