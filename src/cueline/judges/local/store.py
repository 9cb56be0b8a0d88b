"""Gets a model onto the disk in the form that runs: downloads it and converts it, once."""

import hashlib
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from cueline.core.cache import cache_dir
from cueline.core.errors import UsageError
from cueline.judges.local.layout import CONFIG, SOURCE_FILES, TOKENIZER

DEFAULT_MODEL = "MoritzLaurer/deberta-v3-large-zeroshot-v2.0"
DEFAULT_REVISION = "cf44676c28ba7312e5c5f8f8d2c22b3e0c9cdae2"

# Raise it whenever converting would write something different, so that older conversions are not used.
_FORMAT = 1


def converted_model(folder: Path | None) -> Path:
    """The cache folder with the converted form of the model in `folder`, or of the default model."""
    if folder is None:
        return _convert_once(DEFAULT_REVISION, download_default_model)
    source = folder.expanduser().resolve()
    return _convert_once(_fingerprint(source), lambda: source)


def download_default_model() -> Path:
    """The hub client locks its own cache, and makes no request for a pinned file that it already has."""
    from huggingface_hub import constants, hf_hub_download

    # The client has no argument for this, and reads its variable only once, perhaps before cueline was imported.
    was_disabled, constants.HF_HUB_DISABLE_TELEMETRY = constants.HF_HUB_DISABLE_TELEMETRY, True
    try:
        files = [hf_hub_download(DEFAULT_MODEL, name, revision=DEFAULT_REVISION) for name in SOURCE_FILES]
    except Exception as error:  # Its transports raise unrelated types, which differ between versions.
        raise UsageError(
            f"The local judge could not download {DEFAULT_MODEL} ({type(error).__name__}). "
            "Check the connection and the free disk space, unset HF_HUB_OFFLINE if it is set, and run again. "
            f"Or put the model's {', '.join(SOURCE_FILES)} in a folder and use LocalJudge(FOLDER)."
        ) from error
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = was_disabled
    return Path(files[0]).parent


def _fingerprint(source: Path) -> str:
    """Changes when the files do, without reading a gigabyte at every start."""
    if missing := [name for name in SOURCE_FILES if not (source / name).is_file()]:
        fault = f"has no {', '.join(missing)}" if source.is_dir() else "is not a folder"
        raise UsageError(
            f"The local judge's model {source} {fault}. "
            f"Name a folder with the {', '.join(SOURCE_FILES)} of a DeBERTa-v3 entailment model."
        )
    stats = [(source / name).stat() for name in SOURCE_FILES]
    identity = (source.as_posix(), [(stat.st_size, stat.st_mtime_ns) for stat in stats])
    return hashlib.sha256(repr(identity).encode()).hexdigest()[:40]


def _convert_once(key: str, get_source: Callable[[], Path]) -> Path:
    """The folder appears by one rename, so if it exists it is complete, and reading it needs no lock."""
    converted = cache_dir().absolute() / "models" / f"{key}-{_FORMAT}"
    try:
        if not converted.is_dir():
            converted.parent.mkdir(parents=True, exist_ok=True)
            with FileLock(converted.with_suffix(".lock")):
                if not converted.is_dir():
                    print("cueline: setting up the local judge's model. This is done once.", file=sys.stderr)
                    _convert(get_source(), converted)
    except OSError as error:
        raise UsageError(
            f"The local judge could not set up its model in {converted.parent}: {error}. "
            "Set CUELINE_CACHE_DIR to a writable folder with 1 GB free."
        ) from error
    return converted


def _convert(source: Path, converted: Path) -> None:
    from cueline.judges.local.deberta import convert

    partial = converted.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)  # Left by a process that was killed.
    partial.mkdir()
    try:
        convert(source, partial)
        for name in (CONFIG, TOKENIZER):
            shutil.copyfile(source / name, partial / name)
        partial.rename(converted)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
