"""Loading models from the Hugging Face hub or a folder."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from importlib.util import find_spec
from typing import Any, TypeVar

from shadowhound.errors import UserError, missing_extra

# transformers imports lazily, and patches torch while it loads a model. Two threads may do neither at once.
LOADING = threading.RLock()

Model = TypeVar("Model")


def quieten_libraries() -> None:
    """Call before importing them: their progress bars would break up the service's log lines."""
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def cached_first(load: Callable[..., Any], name: str, **options: Any) -> Any:
    """Left to itself, a loader asks the hub for news first, which hangs on a robot that is offline."""
    with LOADING:
        try:
            return load(name, local_files_only=True, **options)
        except (OSError, ValueError):
            return load(name, **options)


def load_in_background(load: Callable[[], Model]) -> Future[Model]:
    """On a daemon, unlike an executor's thread, so that a download does not hold up shutting down."""
    future: Future[Model] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(load())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def require(purpose: str, extra: str, *modules: str) -> None:
    """Raises UserError unless the modules are installed. It imports none of them."""
    if not all(map(find_spec, modules)):
        raise missing_extra(purpose, extra)


def missing_embedder(name: str) -> UserError:
    return UserError(
        f"cannot load {name}: go online once so that it is cached, "
        "or set SHADOWHOUND_LOCAL_EMBEDDINGS_MODEL to a folder that holds it"
    )


def sentence_embedder(name: str) -> Callable[[list[str]], Any]:
    """From texts to rows of float32, on the CPU."""
    with LOADING:
        from sentence_transformers import SentenceTransformer

    try:
        model = cached_first(SentenceTransformer, name, device="cpu", model_kwargs={"use_safetensors": True})
    except (OSError, ValueError):
        raise missing_embedder(name) from None
    return lambda texts: model.encode(texts, show_progress_bar=False).astype("float32")


class Pretrained:
    """A transformers model and its processor, on a GPU if there is one."""

    def __init__(self, auto_class: str, name: str) -> None:
        quieten_libraries()
        with LOADING:
            import torch
            import transformers

            processors, models = transformers.AutoProcessor, getattr(transformers, auto_class)
        try:
            self.processor = cached_first(processors.from_pretrained, name)
            self.model = cached_first(models.from_pretrained, name, dtype=torch.float32, use_safetensors=True)
        except (OSError, ValueError) as error:
            raise UserError(f"the model {name} cannot be loaded: {str(error).splitlines()[0]}") from None
        self.model.requires_grad_(False)
        if torch.cuda.is_available():
            self.model.to("cuda", torch.float16)

    def inputs(self, **given: Any) -> Any:
        prepared = self.processor(return_tensors="pt", **given).to(self.model.device)
        for name, tensor in prepared.items():
            if tensor.is_floating_point():
                prepared[name] = tensor.to(self.model.dtype)
        return prepared
