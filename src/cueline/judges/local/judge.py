"""The local judge's public class, and the models that this process has loaded."""

import hashlib
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import Self, TypeVar, cast

from cueline.judges.local.asking import INSTRUCTIONS, ProbeScorer
from cueline.judges.local.deciding import decide
from cueline.judges.local.entailing import SMALL_WEIGHTS, UNFITTED, EntailmentScorer
from cueline.judges.local.models.catalog import LANGUAGE_MODEL, SMALL, THREE_WAY, HubModel
from cueline.judges.local.models.layout import PROBES_FILE, folder_key
from cueline.judges.local.scoring import Scorer
from cueline.model.judging.judge import Question
from cueline.model.verdict import Verdict
from cueline.support.calling.threads import in_thread
from cueline.support.disk import real_path
from cueline.support.errors import UsageError, missing_extra

_PACKAGES = ("filelock", "huggingface_hub", "ml_dtypes", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")

_Loaded = TypeVar("_Loaded")
_loaded: dict[Path, object] = {}
_loading = threading.Lock()


class LocalJudge:
    """Decides checks about meaning with small models, on this machine.

    `model` is `"small"`, for a judge that is quicker and less accurate, or a folder with a DeBERTa-v3 entailment model.
    Models that are not in a folder are downloaded once.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self._source = THREE_WAY if model is None else SMALL if model == "small" else Path(model)
        self._scorer: Scorer | None = None

    @property
    def fingerprint(self) -> str:
        """Changes whenever a verdict could. It loads no model."""
        source = self._source
        model = folder_key(real_path(source.expanduser())) if isinstance(source, Path) else source
        return hashlib.sha256(repr((model, _code_digest())).encode()).hexdigest()

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        """The model stays loaded, since under pytest every scenario enters the judge anew."""

    async def __call__(self, question: Question) -> Verdict:
        return await in_thread(decide, question, await self._open())

    async def _open(self) -> Scorer:
        if self._scorer is None:
            self._scorer = await in_thread(_scorer, self._source)
        return self._scorer


@cache
def _code_digest() -> str:
    """Of this package's source and weights, and of the versions of the libraries that compute the scores."""
    digest = hashlib.sha256()
    for file in [*sorted(Path(__file__).parent.rglob("*.py")), PROBES_FILE]:
        digest.update(file.read_bytes())
    for package in ("onnxruntime", "tokenizers"):
        with suppress(PackageNotFoundError):
            digest.update(version(package).encode())
    return digest.hexdigest()


def _scorer(source: HubModel | Path) -> Scorer:
    """`source` is the entailment model. The default one is joined by the language model."""
    with _loading:
        # Checked up front, so that a package needed only for converting is not missed after a long download.
        if not all(map(find_spec, _PACKAGES)):
            raise missing_extra("The local judge", "local")
        from cueline.judges.local.models.entailment import EntailmentModel
        from cueline.judges.local.models.language_model import LanguageModel
        from cueline.judges.local.models.probes import Probes

        entailment = EntailmentScorer(_load(source, EntailmentModel), SMALL_WEIGHTS if source == SMALL else UNFITTED)
        if source != THREE_WAY:
            return entailment
        language_model = _load(LANGUAGE_MODEL, lambda folder: LanguageModel(folder, INSTRUCTIONS))
        return ProbeScorer(language_model, Probes.load(), entailment)


def _load(source: HubModel | Path, make: Callable[[Path], _Loaded]) -> _Loaded:
    from cueline.judges.local.models.store import converted_model

    converted = converted_model(source).resolve()
    if converted not in _loaded:
        try:
            _loaded[converted] = make(converted)
        except Exception as error:  # onnxruntime's errors share no narrower base class.
            raise UsageError(
                f"The local judge could not load its model: {error}. Delete {converted} to have it made again."
            ) from error
    return cast(_Loaded, _loaded[converted])
