"""Which model plans, which embeds memories, and which key may go where."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from shadowhound.adapters.settings import AdapterSettings
from shadowhound.perception.settings import CameraEmbeddingSettings
from shadowhound.settings import AnyCase, UserPath

OPENAI_URL = "https://api.openai.com/v1"
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
NO_KEY = "none"  # given nothing, the client would send whatever OPENAI_API_KEY holds


def _url(text: str) -> str:
    try:
        parts = urlsplit(text)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or any(character.isspace() for character in text):
        raise ValueError("expected a URL, such as http://localhost:8000/v1")
    if parts.username or parts.query or parts.fragment:
        raise ValueError("expected a URL with no user, password or query; a key has its own setting")
    return text.rstrip("/")


def _versioned(url: str) -> str:
    return url if urlsplit(url).path else f"{url}/v1"


def _key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip()
    if not (text.isascii() and text.isprintable()):
        raise ValueError("the key has a character that HTTP cannot carry, such as a curly quote")
    return SecretStr(text)


Url = Annotated[str, AfterValidator(_url)]
ApiUrl = Annotated[Url, AfterValidator(_versioned)]
Key = Annotated[SecretStr, AfterValidator(_key)]


def is_openai(url: str) -> bool:
    return urlsplit(url).hostname == "api.openai.com"


class CortexSettings(AdapterSettings, CameraEmbeddingSettings):
    backend: Annotated[Literal["openai", "ollama", "anthropic", "local"], AnyCase] = Field(
        "openai", validation_alias="AGENT_BACKEND"
    )
    context_tokens: int | None = Field(None, ge=1024, le=1_000_000)
    reply_tokens: int | None = Field(None, ge=16, le=16_384)
    send_images: bool = True

    openai_base_url: ApiUrl | None = Field(None, validation_alias="OPENAI_BASE_URL")
    openai_model: str | None = Field(None, validation_alias="OPENAI_MODEL")
    openai_api_key: Key | None = Field(None, validation_alias="OPENAI_API_KEY")

    ollama_base_url: ApiUrl = Field("http://localhost:11434", validation_alias="OLLAMA_BASE_URL")
    ollama_model: str | None = Field(None, validation_alias="OLLAMA_MODEL")

    anthropic_base_url: Url = Field("https://api.anthropic.com", validation_alias="ANTHROPIC_BASE_URL")
    anthropic_model: str | None = Field(None, validation_alias="ANTHROPIC_MODEL")
    anthropic_api_key: Key | None = Field(None, validation_alias="ANTHROPIC_API_KEY")
    thinking_tokens: int | None = Field(None, ge=1024, le=32_000)

    local_adapter: UserPath | None = None
    local_threads: int | None = Field(None, ge=1, le=256)
    trust_local_model: bool = False

    memory: bool = True
    recall_count: int = Field(4, ge=1, le=100)
    recall_similarity: float = Field(0.45, ge=-1, le=1)
    use_local_embeddings: bool | None = Field(None, validation_alias="USE_LOCAL_EMBEDDINGS")
    local_embeddings_model: str = MINILM
    embeddings_base_url: ApiUrl = OPENAI_URL
    embeddings_model: str = "text-embedding-3-small"
    embeddings_api_key: Key | None = None
    view_similarity: float = Field(0.07, ge=-1, le=1)

    verifier_model: str | None = None  # in this process, unless there is a URL
    verifier_base_url: ApiUrl | None = None
    verifier_api_key: Key | None = None

    @model_validator(mode="after")
    def _check_models(self) -> "CortexSettings":
        if self.context_tokens and self.reply_tokens and self.reply_tokens > self.context_tokens // 2:
            raise ValueError("SHADOWHOUND_REPLY_TOKENS must be at most half of SHADOWHOUND_CONTEXT_TOKENS")
        if self.verifier_base_url and not self.verifier_model:
            raise ValueError(
                "SHADOWHOUND_VERIFIER_BASE_URL needs a model's name in SHADOWHOUND_VERIFIER_MODEL"
            )
        # A hosted chat service needs a key too, and a wrong guess would hand one company the other's.
        hosted_chat = self.backend == "openai" and self.chat_url.startswith("https:")
        if hosted_chat and self.openai_api_key and not self.chat_key:
            raise ValueError(
                "OPENAI_API_KEY could be meant for OPENAI_BASE_URL or for the embeddings: "
                "set SHADOWHOUND_EMBEDDINGS_API_KEY too, or USE_LOCAL_EMBEDDINGS=true"
            )
        return self

    @property
    def why_no_model(self) -> str | None:
        """What must be set before the backend may dial anything, or None if it is configured."""
        needed = {
            "openai": (
                self.openai_base_url or (self.openai_api_key and self.openai_model),
                "OPENAI_BASE_URL, or OPENAI_API_KEY and OPENAI_MODEL",
            ),
            "ollama": (self.ollama_model, "OLLAMA_MODEL"),
            "anthropic": (
                self.anthropic_api_key and self.anthropic_model,
                "ANTHROPIC_API_KEY and ANTHROPIC_MODEL",
            ),
            "local": (self.local_model, "SHADOWHOUND_LOCAL_MODEL"),
        }
        given, names = needed[self.backend]
        return None if given else f"no model is configured: set {names}"

    @property
    def chat_url(self) -> str:
        """Of the `openai` backend."""
        return self.openai_base_url or OPENAI_URL

    @property
    def embeds_locally(self) -> bool:
        if self.use_local_embeddings is not None:
            return self.use_local_embeddings
        return not (self.backend == "openai" and not self.why_no_model and is_openai(self.chat_url))

    @property
    def embeddings_reason(self) -> str:
        if self.use_local_embeddings is not None:
            return f"USE_LOCAL_EMBEDDINGS is {str(self.use_local_embeddings).lower()}"
        return f"the chat host is {'not ' if self.embeds_locally else ''}api.openai.com"

    @property
    def embeddings_key(self) -> SecretStr | None:
        """OPENAI_API_KEY stands in only for OpenAI itself, or for the server that it already goes to."""
        return self.embeddings_api_key or (self.openai_api_key if self._embeddings_borrow_key else None)

    @property
    def chat_key(self) -> SecretStr | None:
        """Of the `openai` backend. A key that embeddings use at another host is kept from it."""
        taken = self._embeddings_borrow_key and not self._one_server
        return None if taken else self.openai_api_key

    @property
    def _one_server(self) -> bool:
        return urlsplit(self.embeddings_base_url).netloc == urlsplit(self.chat_url).netloc

    @property
    def _embeddings_borrow_key(self) -> bool:
        needs_key = not (self.embeds_locally or self.embeddings_api_key)
        return needs_key and (is_openai(self.embeddings_base_url) or self._one_server)

    def without_keys(self, text: str) -> str:
        """For words that came from a server, which may echo what it was sent."""
        for key in filter(None, (self.openai_api_key, self.anthropic_api_key, self.embeddings_api_key)):
            text = text.replace(key.get_secret_value(), "[key]")
        return text
