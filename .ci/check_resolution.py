"""Fails if cueline holds back a package that its users have. It installs nothing. Run it with `make test-resolution`.

Each package is resolved alone, and then again beside cueline. So what these packages do to each other, or what the
latest release of one does to itself, is never counted against cueline.
"""

import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NEIGHBOURS = ("transformers", "litellm", "langchain", "crewai", "google-adk")
# Every other extra is for users, so a new one is checked without being named here.
DEVELOPMENT_EXTRAS = {"adk", "bench", "dev", "kernel", "live", "reference", "test"}
UV = shutil.which("uv", path=sysconfig.get_path("scripts")) or "uv"


class Conflict(Exception):
    """The requirements have no solution. The message is uv's explanation."""


def users_requirements(pyproject: Path) -> list[str]:
    project = tomllib.loads(pyproject.read_text(encoding="utf-8"))["project"]
    extras = [each for name, each in project["optional-dependencies"].items() if name not in DEVELOPMENT_EXTRAS]
    # An extra that includes another adds nothing to the sum of all.
    return [each for group in (project["dependencies"], *extras) for each in group if not each.startswith("cueline[")]


def resolve(*requirements: str) -> str:
    """Returns a pin on each line. A failure that is no conflict, such as the network's, ends the check."""
    command = [UV, "pip", "compile", "-", "--python", sys.executable, "--no-header", "--no-annotate", "--color=never"]
    done = subprocess.run(command, input="\n".join(requirements), capture_output=True, encoding="utf-8")
    if done.returncode and "No solution found" in done.stderr:
        raise Conflict(done.stderr.strip())
    if done.returncode:
        sys.exit(f"uv could not resolve {requirements[0]}:\n{done.stderr}")
    return done.stdout


def check(package: str, ours: list[str]) -> tuple[bool, str]:
    """Returns whether cueline allows the version that the package gets alone, and a line that says so."""
    try:
        [pin] = re.findall(rf"^{re.escape(package)}==\S+", resolve(package), re.MULTILINE)
    except Conflict as conflict:
        return True, f"Not checked: {package} cannot be installed even alone.\n{conflict}"
    try:
        resolve(pin, *ours)
    except Conflict as conflict:
        return False, f"FAILED: cueline holds back {pin}. Widen the bound in pyproject.toml.\n{conflict}"
    return True, f"cueline and its extras resolve beside {pin}."


def main(pyproject: Path) -> int:
    ours = users_requirements(pyproject)
    with ThreadPoolExecutor(len(NEIGHBOURS)) as pool:
        results = list(pool.map(lambda package: check(package, ours), NEIGHBOURS))
    print(*(line for _, line in results), sep="\n")
    return 0 if all(allowed for allowed, _ in results) else 1


if __name__ == "__main__":
    sys.exit(main(ROOT / "pyproject.toml"))
