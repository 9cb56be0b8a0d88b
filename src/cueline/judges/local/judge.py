"""The async face of the local judge, and the models that a process has loaded."""

import hashlib
import os
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cueline.judges.local.catalog import SIZES, UNFITTED, HubModel, fitted_weights
from cueline.judges.local.deciding import decide
from cueline.judges.local.layout import folder_key
from cueline.judges.local.panel import Panel
from cueline.model.judge import Question
from cueline.model.verdict import Verdict
from cueline.support.disk import real_path
from cueline.support.errors import missing_extra
from cueline.support.threads import in_thread

if TYPE_CHECKING:
    from cueline.judges.local.entailment import EntailmentModel

_PACKAGES = ("filelock", "huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")

_loaded: dict[Path, "EntailmentModel"] = {}
_loading = threading.Lock()


class LocalJudge:
    """Decides checks about meaning with entailment models, on this machine.

    `model` is `"small"`, for a smaller and less accurate judge, or a folder with a DeBERTa-v3 entailment model.
    Models that are not in a folder are downloaded once.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self._sources: tuple[HubModel | Path, HubModel | Path]
        if model is None or model == "small":
            size = "default" if model is None else "small"
            self._sources, self._weights = SIZES[size], fitted_weights()[size]
        else:
            self._sources, self._weights = (Path(model), Path(model)), UNFITTED
        self._panel: Panel | None = None

    @property
    def fingerprint(self) -> str:
        """Changes whenever a verdict could. It loads no model."""
        models = [
            folder_key(real_path(each.expanduser())) if isinstance(each, Path) else each for each in self._sources
        ]
        return hashlib.sha256(repr((models, self._weights, _code_digest())).encode()).hexdigest()

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        """The model stays loaded, since under pytest every scenario enters the judge anew."""

    async def __call__(self, question: Question) -> Verdict:
        return await in_thread(decide, question, await self._open())

    async def _open(self) -> Panel:
        if self._panel is None:
            first, second = [await in_thread(_load, source) for source in self._sources]
            self._panel = Panel(first, second, self._weights)
        return self._panel


@cache
def _code_digest() -> str:
    """Of this package's source, and of the versions of the libraries that compute the scores."""
    digest = hashlib.sha256()
    for file in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(file.read_bytes())
    for package in ("onnxruntime", "tokenizers"):
        with suppress(PackageNotFoundError):
            digest.update(version(package).encode())
    return digest.hexdigest()


def _load(source: HubModel | Path) -> "EntailmentModel":
    with _loading:
        # Checked up front, so that a package needed only for converting is not missed after a long download.
        if not all(map(find_spec, _PACKAGES)):
            raise missing_extra("The local judge", "local")
        from cueline.judges.local.entailment import EntailmentModel
        from cueline.judges.local.store import converted_model

        converted = converted_model(source).resolve()
        if converted not in _loaded:
            _loaded[converted] = EntailmentModel(converted)
        return _loaded[converted]
