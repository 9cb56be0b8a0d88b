"""A script that stops a process and its children once its own input gets a byte or ends.

The input ends however cueline does, so this covers SIGTERM and SIGKILL with no signal handler in the user's process.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

_GRACE_SECONDS = 3


def _stop(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/T", "/F", "/PID", str(pid)], capture_output=True, check=False)
    else:
        # macOS refuses to signal a group that has only exited members.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGTERM)
            deadline = time.monotonic() + _GRACE_SECONDS
            while time.monotonic() < deadline:
                time.sleep(0.01)
                os.killpg(pid, 0)
            os.killpg(pid, signal.SIGKILL)


if __name__ == "__main__":
    os.read(0, 1)
    _stop(int(sys.argv[1]))
