"""Builds cueline, installs it as users do, and runs it away from the checkout. Run it with `make test-install`."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import venv
import zipfile
from importlib.metadata import distributions
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

ROOT = Path(__file__).resolve().parent.parent
CORE_LIMIT_MB = 30
# Whatever the wheel may bring with it. A name that is new here should be a decision.
CORE_PACKAGES = {
    *("cueline", "click", "colorama", "jmespath", "msgspec", "platformdirs", "pyyaml", "regex", "typing-extensions"),
    *("aiohttp", "aiohappyeyeballs", "aiosignal", "attrs", "frozenlist", "idna", "multidict", "propcache", "yarl"),
    *("jinja2", "markupsafe", "tqdm"),
    *("jsonschema", "jsonschema-specifications", "referencing", "rpds-py", "jsonpatch", "jsonpointer"),
}
DATA_FILES = {
    "cueline/py.typed",
    "cueline/demo/cueline.toml",
    "cueline/demo/scenarios/refund.cue.md",
    "cueline/judges/local/models/probes.safetensors",
    "cueline/reports/html/page.html.jinja",
}
SDIST_TOP = {"src", "docs", "examples", "schemas", ".gitignore", "LICENSE", "README.md", "pyproject.toml"}
SCENARIO = "## [USER]\nHello!\n## [AGENT]\n### CHECK Contains\nshop\n"
NEEDS_EXTRA = {
    "anthropic": 'spec = "anthropic:model"\nbase_url = "http://127.0.0.1:9"\napi_key = "unused"',
    "mcp": 'spec = "mcp"\ncommand = ["python", "server.py"]',
    "traces": 'url = "http://127.0.0.1:9/chat"\ntraces = {}',
    "m365": 'spec = "activity:http://127.0.0.1:9/api/messages"\nenv_file = ".env"',
}


def require(holds: object, fault: str) -> None:
    if not holds:
        sys.exit(f"FAILED: {fault}")


def run(*command: str | Path, cwd: Path, expect: int = 0) -> str:
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(
        command, cwd=cwd, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, encoding="utf-8", errors="replace"
    )
    shown = " ".join(map(str, command))
    require(done.returncode == expect, f"`{shown}` exited with {done.returncode}, not {expect}:\n{done.stdout}")
    return done.stdout


class Install:
    """A new environment. It has no pip of its own, so all that it holds comes from cueline."""

    def __init__(self, folder: Path) -> None:
        venv.create(folder, symlinks=os.name != "nt")
        paths = sysconfig.get_paths("venv", vars={"base": folder, "platbase": folder})
        self.folder, self.scripts, self.packages = folder, Path(paths["scripts"]), Path(paths["purelib"])

    def pip_install(self, *arguments: str | Path) -> None:
        run(sys.executable, "-m", "pip", "--python", self.folder, "install", *arguments, cwd=self.folder)

    def cueline(self, *arguments: str, files: dict[str, str] | None = None, expect: int = 0) -> str:
        """Runs in a new folder that holds only `files`."""
        folder = Path(mkdtemp(prefix="a café ", dir=self.folder.parent))
        for name, text in (files or {}).items():
            (folder / name).write_text(text, encoding="utf-8")
        return run(self.scripts / "cueline", *arguments, cwd=folder, expect=expect)


def check_archives(wheel: Path, sdist: Path) -> None:
    tracked = set(run("git", "ls-files", "-z", cwd=ROOT).split("\0")) - {""}
    with tarfile.open(sdist) as archive:
        in_sdist = {name.partition("/")[2] for name in archive.getnames()} - {"PKG-INFO"}
    wanted = {name for name in tracked if name.partition("/")[0] in SDIST_TOP}
    require(in_sdist <= wanted, f"the sdist holds {sorted(in_sdist - wanted)}. Commit, ignore or delete them.")
    require(wanted <= in_sdist, f"the sdist lacks {sorted(wanted - in_sdist)}.")

    with zipfile.ZipFile(wheel) as archive:
        names = archive.namelist()
    require(any(name.endswith("/LICENSE") for name in names), "the wheel lacks the licence.")
    in_wheel = {name for name in names if ".dist-info/" not in name}
    wanted = DATA_FILES | {name.removeprefix("src/") for name in tracked if name.startswith("src/")}
    require(in_wheel == wanted, f"the wheel and src/ differ in {sorted(in_wheel ^ wanted)}.")
    print(f"The wheel and the sdist hold what they should: {len(in_wheel)} and {len(in_sdist)} files.")


def check_core(install: Install) -> None:
    names = {re.sub(r"[-_.]+", "-", each.name).lower() for each in distributions(path=[str(install.packages)])}
    require("cueline" in names, f"cueline is not in {install.packages}.")
    require(names <= CORE_PACKAGES, f"the core install pulls in {sorted(names - CORE_PACKAGES)}.")
    sizes = {file: file.stat().st_size / 1e6 for file in install.packages.rglob("*") if file.is_file()}
    # The limit is on what the packages ship. Bytecode is a cache, which pip writes at once and uv does not.
    size = sum(each for file, each in sizes.items() if file.suffix != ".pyc")
    require(size < CORE_LIMIT_MB, f"the core install takes {size:.1f} MB, over its {CORE_LIMIT_MB}.")
    print(f"The core install is {len(names)} packages and {size:.1f} MB, or {sum(sizes.values()):.1f} with bytecode.")

    files = {"hello.cue.md": SCENARIO, "app.py": "def agent(messages):\n    return 'Welcome to the shop.'\n"}
    install.cueline("run", "--target", "app.py:agent", "--html", "report.html", files=files)


def check_missing_extras(install: Install) -> None:
    outputs = {"local": install.cueline("demo", expect=2)}
    for extra, table in NEEDS_EXTRA.items():
        files = {"hello.cue.md": SCENARIO, "cueline.toml": f"[targets.it]\n{table}\n", ".env": ""}
        outputs[extra] = install.cueline("run", "--target", "it", files=files, expect=2)
    for extra, output in outputs.items():
        advised = f'pip install "cueline[{extra}]"' in output and "Traceback" not in output
        require(advised, f"without the extra {extra}, cueline does not just say how to install it:\n{output}")
    print(f"Each missing extra prints its install command: {', '.join(outputs)}.")


def check_demo(install: Install, source: str) -> None:
    output = install.cueline("demo")
    for expected in ("3 passed", "1 failed", str(install.packages)):
        require(expected in output, f"the demo from {source} does not say '{expected}':\n{output}")
    print(f"The demo runs from {source}.")


def main(work: Path) -> None:
    # uv builds the wheel from the sdist, which shows that the sdist is enough.
    uv = shutil.which("uv", path=sysconfig.get_path("scripts")) or "uv"
    run(uv, "build", "--python", sys.executable, "--out-dir", work / "dist", cwd=ROOT)
    [wheel], [sdist] = work.glob("dist/*.whl"), work.glob("dist/*.tar.gz")
    check_archives(wheel, sdist)

    from_wheel = Install(work / "wheel")
    from_wheel.pip_install(wheel)
    check_core(from_wheel)
    check_missing_extras(from_wheel)
    from_wheel.pip_install("--no-compile", f"{wheel}[local]")
    check_demo(from_wheel, "the wheel")

    from_git = Install(work / "git")
    # An older pip, such as Python 3.11's own, refuses a git URL with no host.
    url = ROOT.as_uri().replace("file:///", "file://localhost/", 1)
    from_git.pip_install("--no-compile", f"cueline[local] @ git+{url}")
    check_demo(from_git, "the last commit")


if __name__ == "__main__":
    with TemporaryDirectory(prefix="cueline-install-") as folder:
        main(Path(folder).resolve())
