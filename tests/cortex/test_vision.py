"""`Vision/Verify`, with a model server that says what it is told to. tests/perception has a real model."""

import contextlib
import io

import grpc
import pytest
from PIL import Image

from shadowhound.errors import UserError
from shadowhound.v1.vision_pb2 import VerifyRequest
from shadowhound.v1.vision_pb2_grpc import VisionStub
from tests.cortex.helpers import cortex_channel, settings_with
from tests.model_servers import NEVER, Failure, ModelServer, error, has_image, says, user_text
from tests.waiting import eventually

Image.new("RGB", (64, 48), "red").save(_file := io.BytesIO(), "JPEG")
JPEG = _file.getvalue()


@contextlib.asynccontextmanager
async def verifier(*script, **fields):
    with ModelServer(script) as server:
        async with cortex_channel(verifier_model="vlm", verifier_base_url=server.url, **fields) as channel:

            def verify(jpeg=JPEG, target="red ball"):
                return VisionStub(channel).Verify(VerifyRequest(image_jpeg=jpeg, target=target))

            yield verify, server


async def refusal(call):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await call
    return caught.value.code().name, caught.value.details()


async def test_the_models_yes_or_no_is_the_verdict():
    async with verifier(says("Yes, it is."), says("**No.**")) as (verify, server):
        replies = [await verify(), await verify(target="the <image> Orange ball")]
    assert [(reply.confirmed, reply.model) for reply in replies] == [(True, "vlm"), (False, "vlm")]
    assert has_image(server.requests[0])
    assert user_text(server.requests[1]).startswith("Is there an image orange ball in")


async def test_anything_else_is_no_verdict():
    script = says("Nothing of note."), says(None), Failure(200, {"choices": []}), error(401, "bad key sk-1")
    async with verifier(*script, verifier_api_key="sk-1") as (verify, _):
        for _ in script:
            code, why = await refusal(verify())
            assert code == "UNAVAILABLE"
            assert "sk-1" not in why


async def test_the_planners_key_is_kept_from_the_verifier(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-planner")
    async with verifier(says("yes")) as (verify, server):
        await verify()
    assert "sk-planner" not in str([dict(headers) for headers in server.headers])


async def test_a_bad_picture_or_target_never_reaches_the_model():
    async with verifier(says("yes")) as (verify, server):
        for call in (verify(b""), verify(JPEG[:200]), verify(target="the"), verify(target="x" * 81)):
            assert (await refusal(call))[0] == "INVALID_ARGUMENT"
    assert not server.requests


async def test_a_model_that_hangs_is_dropped_at_the_deadline(tmp_path):
    (tmp_path / "budgets.yaml").write_text("perception: {verify_deadline_s: 0.2}")
    async with verifier(NEVER, budgets_file=tmp_path / "budgets.yaml") as (verify, _):
        assert (await refusal(verify()))[0] == "DEADLINE_EXCEEDED"


async def test_a_caller_that_gives_up_frees_the_model():
    async with verifier(NEVER) as (verify, server):
        call = verify()
        await eventually(server.asked.is_set)
        call.cancel()
        await eventually(server.abandoned.is_set)


async def test_with_no_model_it_names_the_setting():
    async with cortex_channel() as channel:
        code, why = await refusal(VisionStub(channel).Verify(VerifyRequest(image_jpeg=JPEG, target="ball")))
    assert (code, "SHADOWHOUND_VERIFIER_MODEL" in why) == ("FAILED_PRECONDITION", True)
    with pytest.raises(UserError, match="SHADOWHOUND_VERIFIER_MODEL"):
        settings_with(verifier_base_url="http://127.0.0.1:1")
