"""Text to vectors, on this machine or by an OpenAI-compatible server."""

from collections.abc import Callable
from urllib.parse import urlsplit

import numpy as np
import structlog
from numpy.typing import NDArray

from shadowhound.errors import UserError
from shadowhound.pretrained import LOADING, sentence_embedder
from shadowhound_cortex.settings import MINILM, NO_KEY, CortexSettings, is_openai

Vectors = NDArray[np.float32]
Embed = Callable[[list[str]], Vectors]

log = structlog.get_logger()


def open_embedder(settings: CortexSettings) -> Embed:
    return _local(settings.local_embeddings_model) if settings.embeds_locally else _served(settings)


def _local(name: str) -> Embed:
    """On one thread: the other cores and the GPU are the robot's and the planner's."""
    if name == MINILM:
        from shadowhound_cortex.memory import minilm

        if not minilm.only_the_original_is_cached():
            return minilm.MiniLM().embed
        # Offline, asking the hub for the export would hold up every start for minutes.
        log.info(f"for faster recall, run `hf download {minilm.ONNX_EXPORT} {' '.join(minilm.FILES)}`")
    with LOADING:
        import torch

    torch.set_num_threads(1)
    return sentence_embedder(name)


def _served(settings: CortexSettings) -> Embed:
    import openai

    key, url = settings.embeddings_key, settings.embeddings_base_url
    if is_openai(url) and not key:
        raise UserError("OpenAI's embeddings need a key: set SHADOWHOUND_EMBEDDINGS_API_KEY")
    client = openai.OpenAI(
        base_url=url,
        api_key=key.get_secret_value() if key else NO_KEY,
        max_retries=0,
        timeout=settings.budgets.rpc.call_timeout_s,
    )

    def embed(texts: list[str]) -> Vectors:
        try:
            reply = client.embeddings.create(model=settings.embeddings_model, input=texts)
            vectors = np.array([item.embedding for item in reply.data], np.float32)
            if vectors.ndim == 2 and len(vectors) == len(texts) and np.isfinite(vectors).all():
                return vectors
            why = "sent the wrong vectors"
        except openai.APIStatusError as error:
            why = f"answered {error.status_code} for {settings.embeddings_model}"
        except openai.APIConnectionError:
            why = "cannot be reached"
        except (openai.APIError, ValueError, TypeError, AttributeError):
            why = "sent no embeddings"  # a vLLM chat server may say so with status 200
        raise UserError(
            f"{urlsplit(url).netloc} {why}: check the SHADOWHOUND_EMBEDDINGS_* settings, "
            "or set USE_LOCAL_EMBEDDINGS=true"
        )

    return embed
