"""Runs a converted entailment model."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cueline.judges.local.models.layout import GRAPH, TOKENIZER, Config, read_config
from cueline.judges.local.models.session import Session
from cueline.judges.local.models.tokens import Tokenizer


class EntailmentModel:
    """Safe to share between threads."""

    def __init__(self, folder: Path) -> None:
        self._config = read_config(folder)
        self.tokenizer = Tokenizer(folder / TOKENIZER)
        self.window = self._config.max_position_embeddings
        """The most tokens that the model reads at once."""
        self._session = Session(folder / GRAPH)
        self._logits = lru_cache(maxsize=1024)(self._run)

    def log_odds(self, premise: str, hypothesis: str, label: str = "entailment") -> float:
        """Above zero if `label` is more likely than not. Minus infinity from a model without that label."""
        if (index := self._config.label_index(label)) is None:
            return -np.inf
        logits = self._logits(premise, hypothesis)
        return float(logits[index] - np.logaddexp.reduce(np.delete(logits, index)))

    def _run(self, premise: str, hypothesis: str) -> list[float]:
        tokens = self.tokenizer.encode(premise, hypothesis)
        if len(tokens) > self.window:
            raise ValueError(f"{len(tokens)} tokens do not fit the model's window of {self.window}")
        positions = _relative_positions(len(tokens), self._config)
        return [float(logit) for logit in self._session.run(tokens=np.array(tokens, np.int64), **positions)[0][0]]


def _relative_positions(length: int, config: Config) -> dict[str, NDArray[np.int64]]:
    """Near tokens have a position for each distance. Far ones share positions, on a logarithmic scale."""
    buckets = config.position_buckets
    near = buckets // 2
    offsets = np.subtract.outer(np.arange(length), np.arange(length))
    growth = np.log(np.maximum(np.abs(offsets), near) / near) / np.log((config.max_position_embeddings - 1) / near)
    far = np.sign(offsets) * (np.ceil(growth * (near - 1)) + near)
    rows = np.clip(np.where(np.abs(offsets) <= near, offsets, far) + buckets, 0, 2 * buckets - 1).astype(np.int64)
    return {"distances": np.arange(rows.min(), rows.max() + 1, dtype=np.int64), "pairs": rows - rows.min()}
