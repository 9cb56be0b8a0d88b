"""Runs the converted language model up to the point where it would answer a question about a text."""

import threading
from collections import OrderedDict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cueline.judges.local.models.catalog import HEAD_SIZE, KEY_HEADS, LAYERS
from cueline.judges.local.models.layout import GRAPH, TOKENIZER
from cueline.judges.local.models.session import Session
from cueline.judges.local.models.tokens import Tokenizer

Array = NDArray[Any]

# The ids of "<|im_start|>" and "<|im_end|>", which no text can produce.
_START, _END = 128011, 128012
# At 45 kB a token, this is about 270 MB, or 25 replies of ordinary length.
_REMEMBERED_TOKENS = 6_000


class LanguageModel:
    """Safe to share between threads. It keeps the keys and values of recent texts, so that each is read once."""

    def __init__(self, folder: Path, instructions: str) -> None:
        self.tokenizer = Tokenizer(folder / TOKENIZER)
        self._session = Session(folder / GRAPH)
        encode = self.tokenizer.encode
        opening = [_START, *encode(f"system\n{instructions}"), _END, *encode("\n"), _START, *encode("user\n")]
        self._closing = [_END, *encode("\n"), _START, *encode("assistant\n<think>\n\n</think>\n")]
        self._opening = self._continue(np.zeros((2 * LAYERS, KEY_HEADS, 0, HEAD_SIZE), np.float32), opening)[1]
        self._texts: OrderedDict[str, Array] = OrderedDict()
        self._reading = threading.Lock()
        self.state = lru_cache(maxsize=1024)(self._state)
        """The hidden state, scaled to unit variance, from which the model would answer `query` about `text`."""

    def _state(self, text: str, query: str) -> Array:
        past = np.concatenate([self._opening, self._read(text)], axis=2) if text else self._opening
        state = self._continue(past, [*self.tokenizer.encode(query), *self._closing])[0][0]
        scaled: Array = state / np.sqrt(np.mean(state * state))
        return scaled

    def _read(self, text: str) -> Array:
        with self._reading:
            if text not in self._texts:
                self._texts[text] = self._continue(self._opening, self.tokenizer.encode(text))[1].astype(np.float16)
            self._texts.move_to_end(text)
            found = self._texts[text]
            while sum(each.shape[2] for each in self._texts.values()) > _REMEMBERED_TOKENS:
                self._texts.popitem(last=False)
            return found

    def _continue(self, past: Array, tokens: list[int]) -> list[Array]:
        before, total = past.shape[2], past.shape[2] + len(tokens)
        return self._session.run(
            tokens=np.array(tokens, np.int64),
            positions=np.arange(before, total, dtype=np.float32)[:, None],
            past=past,
            mask=np.triu(np.full((len(tokens), total), -np.inf, np.float32), before + 1),
        )
