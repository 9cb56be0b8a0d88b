import subprocess
import sys

from cueline.targets.frameworks import _ADAPTERS

PLAY = """
import sys, cueline
scenarios = cueline.parse("# SCENARIO S\\n## [USER]\\nHi\\n## [AGENT]\\n### CHECK Contains\\nHello\\n")
"""


def python(code, folder):
    done = subprocess.run([sys.executable, "-c", PLAY + code], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_function_imports_no_framework(tmp_path):
    modules = python("cueline.assert_passes(scenarios, lambda messages: 'Hello'); print(*sys.modules)", tmp_path)
    assert "cueline.targets.frameworks" in modules
    assert not {*_ADAPTERS, "langchain", "pydantic"} & set(modules)


def test_a_users_own_package_may_be_called_agents(tmp_path):
    (tmp_path / "agents.py").write_text("class Bot:\n    def __call__(self, messages): return 'Hello'\n")
    python("import agents; cueline.assert_passes(scenarios, agents.Bot())", tmp_path)


def test_a_package_adds_an_adapter_through_an_entry_point(tmp_path):
    (tmp_path / "acme.py").write_text("class Bot:\n    greeting = 'Hello'\n")
    (tmp_path / "acme_cueline.py").write_text(
        "from cueline.targets import FunctionTarget\n"
        "def adapt(obj): return FunctionTarget(lambda messages: obj.greeting)\n"
    )
    (info := tmp_path / "acme_cueline-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme-cueline\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[cueline.targets]\nacme = acme_cueline:adapt\n")
    python("import acme\nclass Mine(acme.Bot): pass\ncueline.assert_passes(scenarios, Mine())", tmp_path)
