"""A framework that is too old is refused in one line, before its adapter is imported."""

import re
from pathlib import Path

import pytest

from cueline.support.errors import UsageError
from cueline.targets import frameworks
from cueline.targets.adapt import as_target
from cueline.targets.versions import LOWEST, require_supported


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write(name, version):
        (info := tmp_path / f"{name.replace('-', '_')}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
        monkeypatch.syspath_prepend(tmp_path)

    frameworks._adapter.cache_clear()
    return write


@pytest.mark.parametrize("package", sorted(LOWEST.keys() - {"agents"}))
def test_an_object_of_an_old_framework_is_refused_in_one_line(install, package):
    name, lowest = next(iter(LOWEST[package].items()))
    install(name, "0.3.1")
    with pytest.raises(UsageError, match=rf"\Acueline needs {name} {lowest} or later, and 0.3.1 is installed\..*\Z"):
        as_target(type("Agent", (), {"__module__": f"{package}.agent"})())


@pytest.mark.parametrize("version", ["0.15", "0.15.0rc1", "0.100.0", "1.0+local", "0.0.0"])
def test_a_version_that_is_not_older_is_taken(install, version):
    install("openai-agents", version)
    assert require_supported("agents") is None


def test_versions_are_compared_as_numbers(install):
    install("openai-agents", "0.9.3")
    with pytest.raises(UsageError, match=r'pip install "openai-agents>=0\.15"'):
        require_supported("agents")


def test_each_adapter_has_a_lowest_version_and_the_docs_state_it():
    assert LOWEST.keys() >= frameworks._ADAPTERS.keys()
    docs = (Path(__file__).parents[2] / "docs/versions.md").read_text(encoding="utf-8")
    for needs in LOWEST.values():
        assert all(re.search(rf"`{name}` {re.escape(lowest)}\b", docs) for name, lowest in needs.items())
