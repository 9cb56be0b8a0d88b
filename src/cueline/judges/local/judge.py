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

from cueline.judges.local.deciding import decide
from cueline.judges.local.ensemble import FITTED, UNFITTED, EnsembleScorer, Weights
from cueline.judges.local.models.catalog import LARGE, SIZES, HubModel
from cueline.judges.local.models.layout import folder_key
from cueline.judges.local.probe import INSTRUCTIONS, WEIGHTS_FILE, ProbeScorer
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

    `model` is `"small"`, for a smaller and less accurate judge, `"large"`, for a language model that reads long replies
    better, or a folder with a DeBERTa-v3 entailment model. Models that are not in a folder are downloaded once.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self._sources: tuple[HubModel | Path, HubModel | Path]
        if model is None or model in ("small", "large"):
            size = str(model or "default")
            self._sources, self._weights = SIZES[size], FITTED.get(size, FITTED["small"])
        else:
            self._sources, self._weights = (Path(model), Path(model)), UNFITTED
        self._scorer: Scorer | None = None

    @property
    def fingerprint(self) -> str:
        """Changes whenever a verdict could. It loads no model."""
        models = [
            folder_key(real_path(each.expanduser())) if isinstance(each, Path) else each for each in self._sources
        ]
        return hashlib.sha256(repr((models, _code_digest())).encode()).hexdigest()

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        """The model stays loaded, since under pytest every scenario enters the judge anew."""

    async def __call__(self, question: Question) -> Verdict:
        return await in_thread(decide, question, await self._open())

    async def _open(self) -> Scorer:
        if self._scorer is None:
            self._scorer = await in_thread(_scorer, *self._sources, self._weights)
        return self._scorer


@cache
def _code_digest() -> str:
    """Of this package's source and weights, and of the versions of the libraries that compute the scores."""
    digest = hashlib.sha256()
    for file in [*sorted(Path(__file__).parent.rglob("*.py")), WEIGHTS_FILE]:
        digest.update(file.read_bytes())
    for package in ("onnxruntime", "tokenizers"):
        with suppress(PackageNotFoundError):
            digest.update(version(package).encode())
    return digest.hexdigest()


def _scorer(first: HubModel | Path, second: HubModel | Path, weights: Weights) -> Scorer:
    with _loading:
        # Checked up front, so that a package needed only for converting is not missed after a long download.
        if not all(map(find_spec, _PACKAGES)):
            raise missing_extra("The local judge", "local")
        from cueline.judges.local.models.entailment import EntailmentModel
        from cueline.judges.local.models.language_model import LanguageModel

        entailment = _load(second, EntailmentModel)
        if first != LARGE:
            return EnsembleScorer(_load(first, EntailmentModel), entailment, weights)
        language_model = _load(first, lambda folder: LanguageModel(folder, INSTRUCTIONS))
        return ProbeScorer(language_model, EnsembleScorer(entailment, entailment, weights))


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
