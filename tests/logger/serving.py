"""A real logger for tests, and ways to talk to it."""

import contextlib

from shadowhound.rpc.channels import open_channel
from shadowhound.v1 import logger_pb2, logger_pb2_grpc
from shadowhound_logger.service import running
from shadowhound_logger.settings import LoggerSettings
from tests.trajectory.records import Unsynced


def quick_budgets(folder):
    path = folder / "budgets.yaml"
    path.write_text("log: {ack_timeout_s: 0.2, spool_flush_s: 0.01}\nrpc: {reconnect_s: 0.1}\n")
    return {"SHADOWHOUND_BUDGETS": path}


@contextlib.asynccontextmanager
async def logger(data_dir, files=None, listen="127.0.0.1:0", **options):
    """Yields a stub, which also has the logger's `address`."""
    settings = LoggerSettings(data_dir=data_dir, listen=listen, **options)
    async with running(settings, files or Unsynced()) as address, open_channel(address, settings) as channel:
        stub = logger_pb2_grpc.LoggerStub(channel)
        stub.address = address
        yield stub


async def append(stub, *batches):
    requests = (logger_pb2.AppendRequest(records=batch) for batch in batches)
    return [reply async for reply in stub.Append(requests)]
