"""Turns text into token ids, with version 0.x or 1.x of the `tokenizers` package."""

from pathlib import Path
from typing import Any, cast

import tokenizers

_COMMON_TOKENS = 40_000


class Tokenizer:
    """Never pads or truncates, and reads a "[SEP]" in a reply as text."""

    def __init__(self, file: Path) -> None:
        self._tokenizer = cast(Any, tokenizers.Tokenizer.from_file(str(file)))
        self._compiled = hasattr(self._tokenizer, "compile")
        if self._compiled:
            self._tokenizer = self._tokenizer.compile()
        else:
            self._tokenizer.no_padding()
            self._tokenizer.no_truncation()
            self._tokenizer.encode_special_tokens = True

    def encode(self, *texts: str) -> list[int]:
        """One text as it is, or a pair with the model's own separators."""
        # JSON can carry half of a surrogate pair, which the tokenizer refuses.
        valid = [text.encode(errors="replace").decode() for text in texts]
        pair = len(valid) > 1
        if not self._compiled:
            return list(self._tokenizer.encode(*valid, add_special_tokens=pair).ids)
        options = {"add_special_tokens": pair, "encode_special_tokens": True, "padding": None, "truncation": None}
        return list(self._tokenizer.encode(valid if pair else valid[0], **options).ids)

    def count(self, text: str) -> int:
        """The number of tokens in `text`."""
        return len(self.encode(text))

    def is_common(self, word: str) -> bool:
        """Whether `word` is common in English. DeBERTa's vocabulary is in order of frequency."""
        tokens = self.encode(word)
        return len(tokens) == 1 and tokens[0] < _COMMON_TOKENS
