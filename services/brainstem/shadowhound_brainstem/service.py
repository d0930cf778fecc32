"""Running the brainstem."""

import asyncio
import gc

import structlog

from shadowhound.grammar import understand
from shadowhound.rpc.server import listening
from shadowhound.termination import termination
from shadowhound_brainstem import adapters_servicer
from shadowhound_brainstem.brainstem import Brainstem
from shadowhound_brainstem.delivery import Delivery
from shadowhound_brainstem.servicer import SERVICE_NAME, BrainstemServicer
from shadowhound_brainstem.settings import BrainstemSettings
from shadowhound_brainstem.status import status_of


async def serve(settings: BrainstemSettings) -> None:
    terminated = asyncio.create_task(termination().wait())
    async with Delivery(settings) as delivery:
        brainstem = Brainstem(settings, delivery.submit)
        structlog.contextvars.bind_contextvars(session=brainstem.recorder.session_id)
        servicer = BrainstemServicer(brainstem, lambda: status_of(brainstem, delivery.status()))
        address = settings.listen or settings.brainstem_address
        adapters = adapters_servicer.AdaptersServicer(brainstem.adapters, brainstem.recorder, settings)
        services = {SERVICE_NAME: servicer.add_to, adapters_servicer.SERVICE_NAME: adapters.add_to}
        async with listening(address, settings, services):
            # Whatever is slow the first time is done before there is a heartbeat to miss.
            understand("walk forward one metre")
            brainstem.context.catalogue.specs()
            gc.freeze()
            chores = [asyncio.create_task(chore) for chore in brainstem.chores()]
            try:
                ended, _ = await asyncio.wait([terminated, *chores], return_when=asyncio.FIRST_COMPLETED)
                for task in ended:
                    task.result()
            finally:
                await servicer.close()
                for task in chores:
                    task.cancel()
                await asyncio.wait(chores)
