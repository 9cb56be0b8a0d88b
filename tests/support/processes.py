"""For tests that start programs."""

import re
import socket
import subprocess
import sys
from pathlib import Path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_running(pid_file):
    pid = Path(pid_file).read_text()
    if sys.platform == "win32":
        return f'"{pid}"' in subprocess.check_output(["tasklist", "/FO", "CSV", "/FI", f"PID eq {pid}"], text=True)
    if Path("/proc/self").exists():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        except OSError:
            return False
    return subprocess.run(["ps", "-o", "stat=", "-p", pid], capture_output=True).stdout[:1] not in (b"", b"Z")


def example(page, language, index=0):
    text = (Path(__file__).parents[2] / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.S)[index].replace('"python"', f"'{sys.executable}'")
