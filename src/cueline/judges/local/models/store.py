"""Gets a model onto the disk in the form that runs: downloads it and converts it, once."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from cueline.judges.local.models.catalog import LANGUAGE_MODEL, HubModel
from cueline.judges.local.models.layout import CONFIG, SOURCE_FILES, TOKENIZER, folder_key
from cueline.support.cache import cache_dir
from cueline.support.disk import is_file, is_folder, real_path
from cueline.support.errors import UsageError
from cueline.support.secrets import clipped

# Raise it whenever converting would write something different, so that older conversions are not used.
_FORMAT = 2


def converted_model(model: HubModel | Path) -> Path:
    """The cache folder with the converted form of a model on the hub or in a folder."""
    if isinstance(model, HubModel):
        return _convert_once(model.revision, lambda: download(model), model)
    source = real_path(model.expanduser())
    _require_files(source)
    return _convert_once(folder_key(source), lambda: source, model)


def download(model: HubModel) -> Path:
    """The hub client locks its own cache, and makes no request for a pinned file that it already has."""
    from huggingface_hub import constants, hf_hub_download

    # The client has no argument for this, and reads its variable only once, perhaps before cueline was imported.
    was_disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        files = [hf_hub_download(model.name, name, revision=model.revision) for name in model.files]
    except Exception as error:  # Its transports raise unrelated types, which differ between versions.
        raise UsageError(
            f"The local judge could not download {model.name}: {_cause(error)}. "
            "Check the connection and the free disk space, unset HF_HUB_OFFLINE if it is set, and run again. "
            "With no network, copy the folder `models` of cueline's cache from another machine, or put a DeBERTa-v3 "
            "entailment model in a folder and use LocalJudge(FOLDER)."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled
    return Path(files[0]).parent


def _cause(error: BaseException) -> str:
    """The first fault of the chain. The hub client wraps it in advice that is the same for every fault."""
    while error.__cause__ is not None:
        error = error.__cause__
    # A signed download address is as good as a password.
    message = re.sub(r"(https?://)(?:[^\s/]*@)?([^\s?]*)\S*", r"\1\2", " ".join(str(error).split()))
    return clipped(f"{type(error).__name__}: {message}".rstrip(". :"), 300)


def _require_files(source: Path) -> None:
    if missing := [name for name in SOURCE_FILES if not is_file(source / name)]:
        fault = f"has no {', '.join(missing)}" if is_folder(source) else "is not a folder"
        raise UsageError(
            f"The local judge's model {source} {fault}. "
            f"Name 'small', or a folder with the {', '.join(SOURCE_FILES)} of a DeBERTa-v3 entailment model."
        )


def _convert_once(key: str, get_source: Callable[[], Path], model: HubModel | Path) -> Path:
    """The folder appears by one rename, so if it exists it is complete, and reading it needs no lock."""
    converted = cache_dir().absolute() / "models" / f"{key}-{_FORMAT}"
    try:
        if not converted.is_dir():
            converted.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(converted.with_suffix(".lock")):
                if not converted.is_dir():
                    print(
                        f"cueline: setting up the local judge's model{_advice(model)}. This is done once.",
                        file=sys.stderr,
                    )
                    _convert(get_source(), converted, model)
    except OSError as error:
        raise UsageError(
            f"The local judge could not set up its model in {converted.parent}: {error}. "
            "Set CUELINE_CACHE_DIR to a writable folder with 4 GB free."
        ) from error
    return converted


def _advice(model: HubModel | Path) -> str:
    return " (5 GB; the judge local:small needs 380 MB)" if model == LANGUAGE_MODEL else ""


def _convert(source: Path, converted: Path, model: HubModel | Path) -> None:
    from cueline.judges.local.models import deberta, smollm

    partial = converted.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)  # Left by a process that was killed.
    partial.mkdir()
    try:
        (smollm if model == LANGUAGE_MODEL else deberta).convert(source, partial)
        for name in (CONFIG, TOKENIZER):
            shutil.copyfile(source / name, partial / name)
        partial.rename(converted)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
