import os
import subprocess
import sys

import pytest

APP = """
import pathlib, time

def agent(messages):
    said = messages[-1]["content"]
    pathlib.Path(__file__).with_name("called").touch()
    if said == "raise":
        raise ValueError("no stock")
    if said == "wait":
        pathlib.Path("waiting").touch()
        while not pathlib.Path("go").exists():
            time.sleep(0.01)
    if said == "markup":
        return "[/red] :smile: \\x1b[2J\\x1b]0;title\\x07 \\u0633\\u0644\\u0627\\u0645"
    return "It costs ten."
"""


class Project:
    """A folder with an agent, in which the real command runs."""

    def __init__(self, root):
        self.root = root
        self.write("cueline.toml", 'target = "app.py:agent"\n')
        self.write("app.py", APP)

    def write(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")

    def scenario(self, name, said="How much?", contains="ten", front=""):
        """Without front matter, the check is on line 5."""
        head = f"---\n{front}\n---\n" if front else ""
        body = f"# SCENARIO About {name}\n## [USER]\n{said}\n## [AGENT]\n### CHECK Contains\n{contains}\n"
        self.write(f"{name}.cue.md", head + body)

    def start(self, *args, cwd=".", env=None, stdout=subprocess.PIPE):
        inherited = {name: value for name, value in os.environ.items() if name not in ("NO_COLOR", "PYTHONUNBUFFERED")}
        return subprocess.Popen(
            [sys.executable, "-m", "cueline", *args],
            cwd=self.root / cwd,
            env={**inherited, "PYTHONIOENCODING": "utf-8", "TERM": "xterm", **(env or {})},
            stdout=stdout,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def cueline(self, *args, **options):
        with self.start(*args, **options) as process:
            stdout, stderr = process.communicate()
        assert "Traceback" not in stderr
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)


@pytest.fixture
def project(tmp_path):
    yield Project(tmp_path)
    # Frees an agent that a failed test left waiting.
    (tmp_path / "go").touch()
