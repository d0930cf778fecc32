"""The default embedding model in ONNX Runtime: torch's vectors, in a third of the time."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from tokenizers import Tokenizer

from shadowhound.pretrained import cached_first, missing_embedder
from shadowhound_cortex.settings import MINILM

ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"
FILES = ("onnx/model.onnx", "tokenizer.json")
MAX_TOKENS = 256  # as sentence-transformers has it for this model


def only_the_original_is_cached() -> bool:
    def is_cached(model: str, file: str) -> bool:
        return isinstance(try_to_load_from_cache(model, file), str)

    return is_cached(MINILM, "model.safetensors") and not all(is_cached(ONNX_EXPORT, file) for file in FILES)


class MiniLM:
    def __init__(self) -> None:
        try:
            weights, vocabulary = (cached_first(hf_hub_download, ONNX_EXPORT, filename=f) for f in FILES)
        except OSError:
            raise missing_embedder(MINILM) from None
        self._tokenizer = Tokenizer.from_file(vocabulary)
        self._tokenizer.enable_truncation(MAX_TOKENS)
        self._tokenizer.no_padding()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])

    def embed(self, texts: list[str]) -> NDArray[np.float32]:
        """Unit vectors. A text at a time, so that none is padded to another's length."""
        return np.stack([self._embed_one(text) for text in texts])

    def _embed_one(self, text: str) -> NDArray[np.float32]:
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: NDArray[np.float32] = self._session.run(None, inputs)[0][0].mean(axis=0)
        mean /= np.linalg.norm(mean)
        return mean
