"""Where cueline keeps what it can make again."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def cache_dir() -> Path:
    """`CUELINE_CACHE_DIR`, or else the user's cache folder."""
    return Path(os.environ.get("CUELINE_CACHE_DIR") or user_cache_path("cueline", appauthor=False))
