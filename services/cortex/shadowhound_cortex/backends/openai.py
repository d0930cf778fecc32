"""Servers that speak OpenAI's chat completions: OpenAI, Azure, vLLM, llama.cpp, Ollama and their kin."""

from dataclasses import replace
from typing import Any, TypeVar
from urllib.parse import urlsplit

import httpx2
import msgspec
import openai
import structlog

from shadowhound.language.prompt import TOOLS_SYSTEM, Briefing, estimate_tokens, tools_system_tokens
from shadowhound.language.replies import Completion, ModelError, read_reply
from shadowhound_cortex.backends.base import HOSTED_WINDOW, Backend, BusyError, connection_error, http_error
from shadowhound_cortex.backends.dialect import Dialect, has_image
from shadowhound_cortex.settings import NO_KEY, CortexSettings, is_openai

_UNFINISHED = ("length", "content_filter", "abort", "error")
_AZURE = (".openai.azure.com", ".services.ai.azure.com", ".cognitiveservices.azure.com")

log = structlog.get_logger()


# The client's own types accept any JSON unchecked, and cost more time than all the rest of a request.
class _Function(msgspec.Struct):
    name: str
    arguments: Any = None


class _ToolCall(msgspec.Struct):
    function: _Function


class _Message(msgspec.Struct):
    content: str | None = None
    tool_calls: list[_ToolCall] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message
    finish_reason: str | None = None


class _Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chat(msgspec.Struct):
    choices: list[_Choice]
    usage: _Usage | None = None


class _Model(msgspec.Struct):
    id: str
    owned_by: str | None = None
    max_model_len: int | None = None  # vLLM


class _Models(msgspec.Struct):
    data: list[_Model]


class _LlamaSlot(msgspec.Struct):
    n_ctx: int


class _LlamaProperties(msgspec.Struct):
    default_generation_settings: _LlamaSlot
    chat_template_caps: dict[str, Any] = {}
    modalities: dict[str, Any] = {}


_Shape = TypeVar("_Shape")


class OpenAIBackend(Backend):
    def __init__(self, settings: CortexSettings) -> None:
        self._settings = settings
        ollama = settings.backend == "ollama"
        self._url = settings.ollama_base_url if ollama else settings.chat_url
        self._host = urlsplit(self._url).netloc
        key = None if ollama else settings.chat_key
        self._client = openai.AsyncOpenAI(
            base_url=self._url, api_key=key.get_secret_value() if key else NO_KEY, max_retries=0, timeout=None
        )
        self._dialect: Dialect | None = None

    async def prepare(self) -> None:
        await self._known_dialect()

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, briefing: Briefing) -> Completion:
        dialect = await self._known_dialect()
        try:
            return await self._negotiate(briefing, dialect)
        except BusyError:
            raise
        except Exception:
            self._dialect = None  # it may come back with another model or other flags
            raise

    async def _known_dialect(self) -> Dialect:
        if not self._dialect:
            discovered = await self._discover()
            self._dialect = self._dialect or discovered  # another request may have learnt more meanwhile
        return self._dialect

    async def _negotiate(self, briefing: Briefing, dialect: Dialect) -> Completion:
        """Each pass gives up something, so this ends."""
        while True:
            body = dialect.request(briefing)
            try:
                chat = await self._fetch(_Chat, "/chat/completions", body)
            except openai.APIStatusError as error:
                simpler = dialect.after_refusal(body, error.status_code, _complaint(error))
                if not simpler:
                    raise self._failure(error) from None
                said = self._settings.without_keys(_complaint(error))[:300]
                log.info("adapting to the model server", said=said)
                dialect = self._dialect = simpler
                continue

            completion = self._completion(chat, dialect)
            if "tools" not in body:
                return completion
            if not dialect.shows_tools:
                called = completion.calls or read_reply(completion, briefing.toolbox).valid
                if not (called or _counted_tools(chat, body, briefing)):
                    log.info("the model server seems to drop tools: asking for JSON instead")
                    dialect = self._dialect = replace(dialect, calls="schema")
                    continue
                self._dialect = replace(dialect, shows_tools=True)
            return replace(completion, saw_tools=True)

    def _completion(self, chat: _Chat, dialect: Dialect) -> Completion:
        if not chat.choices:
            raise ModelError(f"{self._host} answered with no choices")
        message = chat.choices[0].message
        # A tool parser may say "tool_calls" of a reply that hit the cap between two calls.
        capped = bool(chat.usage and (chat.usage.completion_tokens or 0) >= dialect.cap)
        return Completion(
            model=dialect.model,
            text=message.content or "",
            calls=[(call.function.name, call.function.arguments) for call in message.tool_calls or ()],
            reasoning=message.reasoning or message.reasoning_content or "",
            cut_short=capped or chat.choices[0].finish_reason in _UNFINISHED,
        )

    async def _discover(self) -> Dialect:
        settings = self._settings
        if settings.backend == "ollama":
            # It refuses tools that it cannot pass on, and its list of models tells nothing of use.
            extras = {"temperature": 0, "reasoning_effort": "none"}
            dialect = Dialect(str(settings.ollama_model), shows_tools=True, extras=extras)
        elif is_openai(self._url) or self._host.endswith(_AZURE):
            if not settings.openai_model:
                raise ModelError(f"set OPENAI_MODEL to one of the models at {self._host}")
            # Reasoning models refuse both max_tokens and a temperature.
            dialect = Dialect(
                settings.openai_model, HOSTED_WINDOW, shows_tools=True, cap_field="max_completion_tokens"
            )
        else:
            dialect = await self._ask_server()
        return replace(
            dialect,
            window=settings.context_tokens or min(dialect.window, HOSTED_WINDOW),
            reply_tokens=settings.reply_tokens,
            images=dialect.images and settings.send_images,
        )

    async def _ask_server(self) -> Dialect:
        name = self._settings.openai_model
        listed = await self._look_up(_Models, "/models")
        served = listed.data if listed else []
        model = next((m for m in served if m.id == name), served[0] if len(served) == 1 else _Model(""))
        if not (name or model.id):
            choices = ", ".join(m.id for m in served[:5]) or "the model's name"
            raise ModelError(f"{self._host} does not name a single model: set OPENAI_MODEL to {choices}")

        dialect = Dialect(name or model.id, extras={"temperature": 0})
        dialect = replace(dialect, window=model.max_model_len or dialect.window)
        if model.owned_by in ("vllm", "llamacpp"):
            # At a few tokens a second, thinking aloud outlasts any deadline.
            dialect.extras["chat_template_kwargs"] = {"enable_thinking": False}
        if model.owned_by == "llamacpp":
            properties = await self._look_up(_LlamaProperties, f"{self._url.removesuffix('/v1')}/props")
            if properties:
                tools = properties.chat_template_caps.get("supports_tools")
                dialect = replace(
                    dialect,
                    window=properties.default_generation_settings.n_ctx or dialect.window,
                    calls="schema" if tools is False else "tools",
                    shows_tools=bool(tools),
                    images=properties.modalities.get("vision", True),
                )
        return dialect

    async def _look_up(self, shape: type[_Shape], path: str) -> _Shape | None:
        """None if the server has no such page, as many do not."""
        try:
            return await self._fetch(shape, path)
        except openai.APIStatusError as error:
            if error.status_code == 503:  # still loading, so what it lacks is not yet known
                raise self._failure(error) from None
            return None
        except _StrangeAnswerError:
            return None

    async def _fetch(self, shape: type[_Shape], path: str, body: dict[str, Any] | None = None) -> _Shape:
        try:
            response = await (
                self._client.post(path, cast_to=httpx2.Response, content=msgspec.json.encode(body))
                if body
                else self._client.get(path, cast_to=httpx2.Response)
            )
        except openai.APIConnectionError as error:
            raise connection_error(self._host, error.__cause__) from None
        try:
            return msgspec.json.decode(response.content, type=shape)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise _StrangeAnswerError(f"{self._host} sent no chat completion, but: {response.text}") from None

    def _failure(self, error: openai.APIStatusError) -> ModelError:
        retry_after = error.response.headers.get("retry-after")
        return http_error(self._host, error.status_code, _complaint(error), retry_after)


class _StrangeAnswerError(ModelError):
    """Status 200, with a web page or an error in place of what was asked for."""


def _complaint(error: openai.APIStatusError) -> str:
    match error.body:
        case {"message": str(message)} | {"detail": str(message)} | str(message):
            return message
    return error.response.text


def _counted_tools(chat: _Chat, body: dict[str, Any], briefing: Briefing) -> bool:
    """Whether the server's count of the prompt is too large to be of the messages alone."""
    if not chat.usage or has_image(body):
        return False
    system, user = estimate_tokens(TOOLS_SYSTEM), estimate_tokens(body["messages"][-1]["content"])
    tools = tools_system_tokens(briefing.toolbox) - system
    return (chat.usage.prompt_tokens or 0) > system + user + tools // 4
