"""`Vision`: asking a vision-language model whether a picture shows a thing."""

import asyncio
import io
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol
from urllib.parse import urlsplit

import grpc
import structlog
from PIL import Image

from shadowhound.awareness.objects import plain_name
from shadowhound.errors import UserError
from shadowhound.language.replies import ModelError
from shadowhound.perception.detector import WORKING_WIDTH, BadFrame, decode_jpeg
from shadowhound.pretrained import Pretrained, load_in_background, require
from shadowhound.v1 import vision_pb2_grpc
from shadowhound.v1.vision_pb2 import VerifyReply, VerifyRequest
from shadowhound_cortex.backends.dialect import image_part
from shadowhound_cortex.settings import NO_KEY, CortexSettings

MAX_TARGET_CHARACTERS = 80
ANSWER_TOKENS = 4

log = structlog.get_logger()


class Onlooker(Protocol):
    async def answer(self, image: Image.Image, question: str) -> str:
        """The first few words of the model's answer. Raises ModelError."""
        ...

    async def close(self) -> None: ...


class LocalOnlooker:
    """A transformers model in this process, which answers one question at a time."""

    def __init__(self, name: str) -> None:
        require("SHADOWHOUND_VERIFIER_MODEL", "perception", "torch", "transformers")
        self._worker = ThreadPoolExecutor(1)
        self._loaded = load_in_background(lambda: _load(name))

    async def answer(self, image: Image.Image, question: str) -> str:
        model = await asyncio.wrap_future(self._loaded)
        return await asyncio.wrap_future(self._worker.submit(_generate, model, image, question))

    async def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)


def _load(name: str) -> Pretrained:
    try:
        model = Pretrained("AutoModelForImageTextToText", name)
        # SmolVLM would cut even a small crop into 17 tiles, and take as many times as long.
        model.processor.image_processor.do_image_splitting = False
    except Exception as error:
        why = str(error).strip().partition("\n")[0]
        log.warning("there is no verifier", why=why)
        raise ModelError(why) from None
    log.info("the verifier is loaded", model=name)
    return model


def _generate(vlm: Pretrained, image: Image.Image, question: str) -> str:
    content = [{"type": "image"}, {"type": "text", "text": question}]
    prompt = vlm.processor.apply_chat_template(
        [{"role": "user", "content": content}], add_generation_prompt=True
    )
    inputs = vlm.inputs(text=prompt, images=[image])
    (tokens,) = vlm.model.generate(**inputs, max_new_tokens=ANSWER_TOKENS, do_sample=False)
    return str(vlm.processor.decode(tokens[inputs["input_ids"].shape[1] :], skip_special_tokens=True))


class ServedOnlooker:
    """A model behind an OpenAI-compatible server."""

    def __init__(self, name: str, url: str, key: str) -> None:
        import openai

        self._name, self._host = name, urlsplit(url).netloc
        self._client = openai.AsyncOpenAI(base_url=url, api_key=key, max_retries=0, timeout=None)

    async def answer(self, image: Image.Image, question: str) -> str:
        import openai

        image.save(jpeg := io.BytesIO(), "JPEG", quality=90)
        content: Any = [image_part(jpeg.getvalue()), {"type": "text", "text": question}]
        try:
            chat = await self._client.chat.completions.create(
                model=self._name, messages=[{"role": "user", "content": content}]
            )
            return str(chat.choices[0].message.content or "")
        except openai.APIStatusError as error:  # its own words may quote the key
            raise ModelError(f"{self._host} answered {error.status_code} for {self._name}") from None
        except openai.APIConnectionError:
            raise ModelError(f"cannot reach {self._host}") from None
        except (openai.APIError, ValueError, TypeError, AttributeError, IndexError):
            raise ModelError(f"{self._host} sent no chat completion") from None

    async def close(self) -> None:
        await self._client.close()


def open_onlooker(settings: CortexSettings) -> Onlooker | None:
    name, url, key = settings.verifier_model, settings.verifier_base_url, settings.verifier_api_key
    if name and url:
        return ServedOnlooker(name, url, key.get_secret_value() if key else NO_KEY)
    return LocalOnlooker(name) if name else None


def _read(request: VerifyRequest) -> tuple[Image.Image, str]:
    """The picture and the question. Only a target's words are kept, so it cannot hold a model's markup."""
    if len(request.target) > MAX_TARGET_CHARACTERS or not (thing := plain_name(request.target)):
        raise UserError(f"a target has words, and at most {MAX_TARGET_CHARACTERS} characters")
    image = decode_jpeg(request.image_jpeg)
    image.thumbnail((WORKING_WIDTH, WORKING_WIDTH))
    article = "an" if thing[0] in "aeiou" else "a"
    return image, f"Is there {article} {thing} in this picture? Answer yes or no."


class Vision(vision_pb2_grpc.VisionServicer):
    def __init__(self, onlooker: Onlooker | None, settings: CortexSettings) -> None:
        self._onlooker, self._settings = onlooker, settings

    def add_to(self, server: grpc.aio.Server) -> None:
        vision_pb2_grpc.add_VisionServicer_to_server(self, server)

    async def Verify(
        self, request: VerifyRequest, context: "grpc.aio.ServicerContext[VerifyRequest, VerifyReply]"
    ) -> VerifyReply:
        if not self._onlooker:
            why = "no vision-language model is configured: set SHADOWHOUND_VERIFIER_MODEL"
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, why)
        seconds = context.time_remaining() or self._settings.budgets.perception.verify_deadline_s
        try:
            image, question = await asyncio.to_thread(_read, request)
            answer = await asyncio.wait_for(self._onlooker.answer(image, question), seconds)
        except (UserError, BadFrame) as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except ModelError as error:
            await context.abort(grpc.StatusCode.UNAVAILABLE, str(error))
        except asyncio.TimeoutError:
            await context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, f"no verdict in {seconds:.3g} s")
        if not (verdict := re.match(r"\W*(yes|no)\b", answer.casefold())):
            await context.abort(grpc.StatusCode.UNAVAILABLE, "the model said neither yes nor no")
        log.info("verified", target=request.target, verdict=verdict[1])
        return VerifyReply(confirmed=verdict[1] == "yes", model=str(self._settings.verifier_model))
