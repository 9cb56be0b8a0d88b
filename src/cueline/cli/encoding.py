"""Lets the command work under `LC_ALL=C` with Python's UTF-8 mode turned off."""

import os
import sys
from pathlib import Path


def restart_in_utf8_mode() -> None:
    """Starts the command anew in UTF-8 mode if Python reads arguments and file names as ASCII.

    Otherwise `-k` would miss a name with other letters, an image with such a name could not be opened, and ids,
    shards and recordings would differ from those of other machines. Python can change this only at its start.
    """
    program = Path(sys.argv[0])
    # Another program that calls `main` must not be run twice.
    is_command = program.name == "cueline" or program.parts[-2:] == ("cueline", "__main__.py")
    if sys.getfilesystemencoding() == "ascii" and is_command and sys.orig_argv[1:3] != ["-X", "utf8"]:
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
