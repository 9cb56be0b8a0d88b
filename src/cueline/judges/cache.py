"""Keeps verdicts on disk. One file each, put in place by a rename, so that processes need no lock."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from cueline.model.judging.judge import Judge, Question, StoredVerdict, question_key
from cueline.model.verdict import Outcome, Verdict
from cueline.support.cache import cache_dir
from cueline.support.disk import replace_file
from cueline.support.secrets import redacted
from cueline.targets.lifetime import Wrapper

_FOLDER = "verdicts-1"


class CachedJudge(Wrapper):
    """Stores the verdicts of a judge that has a `fingerprint`, and reuses them."""

    def __init__(self, judge: Judge) -> None:
        super().__init__(judge)
        self._judge = judge

    async def __call__(self, question: Question) -> Verdict:
        if not isinstance(fingerprint := getattr(self._judge, "fingerprint", None), str):
            return await self._judge(question)
        key = sha256(f"{fingerprint!a} {question_key(question)}".encode()).hexdigest()
        path = cache_dir() / _FOLDER / key[:2] / f"{key[2:]}.json"
        if stored := _read(path):
            return stored.verdict(cached=True)
        verdict = await self._judge(question)
        if verdict.outcome is not Outcome.ERROR:
            # The cache only saves time, so a read-only or full disk is no reason to lose the verdict.
            with suppress(OSError):
                replace_file(path, msgspec.json.encode(redacted(StoredVerdict.of(verdict))))
        return verdict


def _read(path: Path) -> StoredVerdict | None:
    try:
        return msgspec.json.decode(path.read_bytes(), type=StoredVerdict)
    except (OSError, ValueError, msgspec.DecodeError):
        return None
