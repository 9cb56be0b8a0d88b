"""The async face of the local judge, and the models that a process has loaded."""

import os
import threading
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Self

from cueline.core.errors import missing_extra
from cueline.core.judging import Question
from cueline.core.threads import in_thread
from cueline.core.verdict import Verdict
from cueline.judges.local.deciding import decide

if TYPE_CHECKING:
    from cueline.judges.local.entailment import EntailmentModel

_PACKAGES = ("filelock", "huggingface_hub", "numpy", "onnx", "onnxruntime", "safetensors", "tokenizers")

_loaded: dict[Path, "EntailmentModel"] = {}
_loading = threading.Lock()


class LocalJudge:
    """Decides checks about meaning with an entailment model, on this machine.

    `model` is a folder with a DeBERTa-v3 entailment model. Without it, the default model is downloaded once.
    """

    def __init__(self, model: str | os.PathLike[str] | None = None) -> None:
        self._folder = None if model is None else Path(model)
        self._model: EntailmentModel | None = None

    async def __aenter__(self) -> Self:
        await self._open()
        return self

    async def __aexit__(self, *exception: object) -> None:
        """The model stays loaded, since under pytest every scenario enters the judge anew."""

    async def __call__(self, question: Question) -> Verdict:
        return await in_thread(decide, question, await self._open())

    async def _open(self) -> "EntailmentModel":
        if self._model is None:
            self._model = await in_thread(_load, self._folder)
        return self._model


def _load(folder: Path | None) -> "EntailmentModel":
    with _loading:
        # Checked up front, so that a package needed only for converting is not missed after a long download.
        if not all(map(find_spec, _PACKAGES)):
            raise missing_extra("The local judge", "local")
        from cueline.judges.local.entailment import EntailmentModel
        from cueline.judges.local.store import converted_model

        converted = converted_model(folder)
        if converted not in _loaded:
            _loaded[converted] = EntailmentModel(converted)
        return _loaded[converted]
