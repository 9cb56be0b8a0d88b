"""Runs a converted entailment model."""

import atexit
import math
import os
import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cueline.judges.local.layout import GRAPH, TOKENIZER, Config, read_config
from cueline.support.errors import UsageError

# onnxruntime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # type: ignore[import-untyped]

_COMMON_WORDS = 40_000


class EntailmentModel:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        try:
            self._config = read_config(folder)
            self._tokenizer = Tokenizer.from_file(folder / TOKENIZER).compile()
            self._session = _open_session(folder / GRAPH)
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise UsageError(
                f"The local judge could not load its model: {error}. Delete {folder} to have it made again."
            ) from error
        self._run_options = onnxruntime.RunOptions()
        # One run already uses every core. More at once would only take more memory.
        self._running = threading.Lock()
        self._logits = lru_cache(maxsize=1024)(self._run)
        atexit.register(self._stop)

    @property
    def window(self) -> int:
        """The most tokens that the model reads at once."""
        return self._config.max_position_embeddings

    def count_tokens(self, text: str) -> int:
        return len(self._encode(text, add_special_tokens=False))

    def is_common(self, word: str) -> bool:
        """The vocabulary is in order of frequency in English text."""
        tokens = self._encode(word, add_special_tokens=False)
        return len(tokens) == 1 and tokens[0] < _COMMON_WORDS

    def log_odds(self, premise: str, hypothesis: str) -> float:
        """Above zero if the hypothesis more likely than not follows from the premise."""
        return self._log_odds_of("entailment", premise, hypothesis)

    def contradiction(self, premise: str, hypothesis: str) -> float:
        """Log-odds too. Minus infinity from a model that cannot tell contradiction from silence."""
        return self._log_odds_of("contradiction", premise, hypothesis)

    def _log_odds_of(self, label: str, premise: str, hypothesis: str) -> float:
        if (index := self._config.label_index(label)) is None:
            return -math.inf
        logits = self._logits(premise, hypothesis)
        return float(logits[index] - np.logaddexp.reduce(np.delete(logits, index)))

    def _run(self, premise: str, hypothesis: str) -> list[float]:
        tokens = self._encode(premise, hypothesis, add_special_tokens=True)
        if len(tokens) > self.window:
            raise ValueError(f"{len(tokens)} tokens do not fit the model's window of {self.window}")
        inputs = {"tokens": np.array(tokens, np.int64), **_relative_positions(len(tokens), self._config)}
        with self._running:
            return [float(logit) for logit in self._session.run(None, inputs, self._run_options)[0][0]]

    def _encode(self, *texts: str, add_special_tokens: bool) -> list[int]:
        # JSON can carry half of a surrogate pair, which the tokenizer refuses.
        valid = [text.encode(errors="replace").decode() for text in texts]
        return self._tokenizer.encode(
            valid if len(valid) > 1 else valid[0],
            add_special_tokens=add_special_tokens,
            encode_special_tokens=True,  # A "[SEP]" in a reply is text.
            padding=None,
            truncation=None,
        ).ids

    def _stop(self) -> None:
        """A daemon thread that is still inside onnxruntime when Python exits, as after Ctrl-C, aborts the process."""
        self._run_options.terminate = True
        self._running.acquire(timeout=5)


def _open_session(graph: Path) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Faults are raised, so they need not be printed too.
    # Busy waiting would take the CPU from the agent under test.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _relative_positions(length: int, config: Config) -> dict[str, NDArray[np.int64]]:
    """Near tokens have a position for each distance. Far ones share positions, on a logarithmic scale."""
    buckets = config.position_buckets
    near = buckets // 2
    offsets = np.subtract.outer(np.arange(length), np.arange(length))
    growth = np.log(np.maximum(np.abs(offsets), near) / near) / np.log((config.max_position_embeddings - 1) / near)
    far = np.sign(offsets) * (np.ceil(growth * (near - 1)) + near)
    rows = np.clip(np.where(np.abs(offsets) <= near, offsets, far) + buckets, 0, 2 * buckets - 1).astype(np.int64)
    return {"distances": np.arange(rows.min(), rows.max() + 1, dtype=np.int64), "pairs": rows - rows.min()}
