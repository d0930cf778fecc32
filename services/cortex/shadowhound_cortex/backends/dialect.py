"""What one OpenAI-compatible server accepts, as told by its model list and learnt from its refusals."""

import base64
import re
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from shadowhound.language.prompt import (
    IMAGE_TOKENS,
    SMALL_WINDOW,
    TOOLS_SYSTEM,
    Briefing,
    WindowTooSmallError,
    json_system,
    json_system_tokens,
    tools_system_tokens,
)

MIN_ROOM = 800  # tokens that tools must leave for the mission, or they are listed more briefly
MAX_COMPLAINT_CHARACTERS = 1000  # some servers go on to echo the whole request

_OVERFLOW = re.compile(r"context[ _](length|size|window)|too long|too many tokens|is too large", re.I)
_NO_IMAGES = re.compile(r"image|multimodal|vision|mmproj", re.I)
_NO_TOOLS = re.compile(r"tool|function", re.I)
_NO_SCHEMA = re.compile(r"response_format|schema|grammar|structured|guided", re.I)


@dataclass(frozen=True)
class Dialect:
    model: str
    window: int = SMALL_WINDOW
    reply_tokens: int | None = None
    # How calls are asked for, best first: as tools, as JSON held to a schema, or as JSON on trust.
    calls: Literal["tools", "schema", "json"] = "tools"
    shows_tools: bool = False  # known to pass tools on to the model, as some servers silently do not
    images: bool = True
    cap_field: str = "max_tokens"
    extras: dict[str, Any] = field(default_factory=dict)  # fields that help, but that it may refuse
    refused: frozenset[str] = frozenset()

    @property
    def cap(self) -> int:
        return min(self.reply_tokens, self.window // 2) if self.reply_tokens else self.window // 8

    def request(self, briefing: Briefing) -> dict[str, Any]:
        """The body of a chat completion that fits the window, reply included."""
        toolbox, room = briefing.toolbox, self.window - self.cap
        if self.calls == "tools" and room - tools_system_tokens(toolbox) >= MIN_ROOM:
            try:
                messages = self._messages(TOOLS_SYSTEM, briefing, room - tools_system_tokens(toolbox))
            except WindowTooSmallError:
                pass
            else:
                fields = {"tools": toolbox.functions, "tool_choice": "required", "parallel_tool_calls": True}
                return self._body(messages, fields)
        messages = self._messages(json_system(toolbox), briefing, room - json_system_tokens(toolbox))
        schema = {"type": "json_schema", "json_schema": {"name": "reply", "schema": toolbox.reply_schema}}
        return self._body(messages, {} if self.calls == "json" else {"response_format": schema})

    def after_refusal(self, body: dict[str, Any], status: int, complaint: str) -> "Dialect | None":
        """A dialect without what the server complained of, or None if that is nothing we can change."""
        if status not in (400, 404, 413, 422, 500, 501):
            return None
        # A model's name, such as llama3.2-vision, says nothing of the cause.
        words = complaint[:MAX_COMPLAINT_CHARACTERS].split()
        complaint = " ".join(word for word in words if len(self.model) <= 4 or self.model not in word)
        if _OVERFLOW.search(complaint):
            return replace(self, window=self.window * 3 // 4)
        if self.cap_field == "max_tokens" and "max_completion_tokens" in complaint:
            return replace(self, cap_field="max_completion_tokens")
        for name in (*self.extras, "tool_choice", "parallel_tool_calls"):
            if name in body and name in complaint:
                return replace(self, refused=self.refused | {name})
        if has_image(body) and _NO_IMAGES.search(complaint):
            return replace(self, images=False)
        if "tools" in body and _NO_TOOLS.search(complaint):
            return replace(self, calls="schema")
        if "response_format" in body and _NO_SCHEMA.search(complaint):
            return replace(self, calls="json")
        # An older Ollama refuses reasoning_effort without naming it.
        return replace(self, extras={}) if body.keys() & self.extras.keys() and status == 400 else None

    def _body(self, messages: list[dict[str, Any]], fields: dict[str, Any]) -> dict[str, Any]:
        accepted = {name: value for name, value in (self.extras | fields).items() if name not in self.refused}
        return {"model": self.model, "messages": messages, self.cap_field: self.cap, **accepted}

    def _messages(self, system: str, briefing: Briefing, room: int) -> list[dict[str, Any]]:
        return [
            {"role": "system", "content": system},
            {"role": "user", "content": self._content(briefing, room)},
        ]

    def _content(self, briefing: Briefing, room: int) -> str | list[dict[str, Any]]:
        jpeg = briefing.request.image_jpeg
        if not (jpeg and self.images):
            return briefing.text(room)
        try:
            text = briefing.text(room - IMAGE_TOKENS)
        except WindowTooSmallError:
            return briefing.text(room)
        return [{"type": "text", "text": text}, image_part(jpeg)]


def image_part(jpeg: bytes) -> dict[str, Any]:
    url = f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


def has_image(body: dict[str, Any]) -> bool:
    return isinstance(body["messages"][-1]["content"], list)
