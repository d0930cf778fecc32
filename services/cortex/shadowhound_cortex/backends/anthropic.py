"""Anthropic's models, through their own Messages API."""

import base64
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

import anthropic
import httpx2
import msgspec

from shadowhound.language.prompt import IMAGE_TOKENS, TOOLS_SYSTEM, Briefing, tools_system_tokens
from shadowhound.language.replies import Completion, ModelError
from shadowhound.language.tools import Toolbox
from shadowhound_cortex.backends.base import HOSTED_WINDOW, Backend, connection_error, http_error
from shadowhound_cortex.settings import CortexSettings

_FINISHED = ("end_turn", "tool_use")
_SYSTEM = [{"type": "text", "text": TOOLS_SYSTEM, "cache_control": {"type": "ephemeral"}}]  # tools too


class _Block(msgspec.Struct):
    type: str
    text: str = ""
    thinking: str = ""
    name: str = ""
    input: Any = None


class _Message(msgspec.Struct):
    content: list[_Block]
    stop_reason: str | None = None


class AnthropicBackend(Backend):
    def __init__(self, settings: CortexSettings) -> None:
        assert settings.anthropic_api_key
        self._settings = settings
        self._host = urlsplit(settings.anthropic_base_url).netloc
        self._window = settings.context_tokens or HOSTED_WINDOW
        self._client = anthropic.AsyncAnthropic(
            base_url=settings.anthropic_base_url,
            api_key=settings.anthropic_api_key.get_secret_value(),
            max_retries=0,
            timeout=None,
        )

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, briefing: Briefing) -> Completion:
        message = await self._send(briefing)
        blocks = message.content
        if message.stop_reason == "refusal":
            raise ModelError(f"{self._host} declined to answer")
        return Completion(
            model=str(self._settings.anthropic_model),
            text="\n".join(block.text for block in blocks if block.type == "text"),
            calls=[(block.name, block.input) for block in blocks if block.type == "tool_use"],
            reasoning="\n".join(block.thinking for block in blocks if block.type == "thinking"),
            cut_short=message.stop_reason not in _FINISHED,
            saw_tools=True,
        )

    async def _send(self, briefing: Briefing) -> _Message:
        window = self._window
        while True:
            try:
                # `messages.create` would walk every tool's schema again for each request.
                body = msgspec.json.encode(self._request(briefing, window))
                response = await self._client.post("/v1/messages", cast_to=httpx2.Response, content=body)
                return msgspec.json.decode(response.content, type=_Message)
            except anthropic.APIStatusError as error:
                if "prompt is too long" not in error.message:
                    retry_after = error.response.headers.get("retry-after")
                    raise http_error(
                        self._host, error.status_code, error.response.text, retry_after
                    ) from None
                window = window * 3 // 4
            except anthropic.APIConnectionError as error:
                raise connection_error(self._host, error.__cause__) from None
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                raise ModelError(f"{self._host} did not answer as Anthropic's API does") from None

    def _request(self, briefing: Briefing, window: int) -> dict[str, Any]:
        settings = self._settings
        cap = settings.reply_tokens or window // 8
        room = window - cap - tools_system_tokens(briefing.toolbox)
        content: list[dict[str, Any]] = []
        if briefing.request.image_jpeg and settings.send_images:
            data = base64.b64encode(briefing.request.image_jpeg).decode()
            content.append(
                {"type": "image", "source": {"type": "base64", "media_type": "image/jpeg", "data": data}}
            )
            room -= IMAGE_TOKENS
        content.append({"type": "text", "text": briefing.text(room)})
        body: dict[str, Any] = {
            "model": settings.anthropic_model,
            "max_tokens": cap + (settings.thinking_tokens or 0),
            "system": _SYSTEM,
            "tools": _tools(briefing.toolbox),
            "messages": [{"role": "user", "content": content}],
        }
        # A call is never forced with `tool_choice`, which a model that thinks refuses.
        if settings.thinking_tokens:
            body["thinking"] = {"type": "enabled", "budget_tokens": settings.thinking_tokens}
        return body


@lru_cache(maxsize=8)
def _tools(toolbox: Toolbox) -> list[dict[str, Any]]:
    return [
        {"name": t.name, "description": t.description, "input_schema": t.parameters} for t in toolbox.tools
    ]
