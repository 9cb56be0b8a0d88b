"""A failure here means that a change would break users. Additions pass."""

import json

import pytest

import cueline
from cueline.checks import registry
from cueline.project.config import find_project
from cueline.testing import ScriptedJudge, ScriptedTarget
from tests.contract.surface import PROMISES, breaks, surface

SCENARIO = "## [USER]\nHi\n## [AGENT]\n### CHECK {}\n"


@pytest.fixture
def own_checks(monkeypatch):
    monkeypatch.setattr(registry, "_added", {})
    registry._installed.cache_clear()
    yield
    registry._installed.cache_clear()


def test_every_promise_is_kept():
    assert list(breaks(json.loads(PROMISES.read_bytes()), surface())) == []


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("def (a, b=1, d=2, *, c=None, e=3, **more)", True),
        ("def (a=0, b=1, c=None)", True),
        ("def (a, b=1)", False),
        ("def (a, b=2, *, c=None)", False),
        ("def (a, b, *, c=None)", False),
        ("def (z, b=1, *, c=None)", False),
        ("def (a, /, b=1, *, c=None)", False),
        ("def (a, *, b=1, c=None)", False),
        ("def (a, d=2, b=1, *, c=None)", False),
        ("def (a, b=1, *, c=None, d)", False),
        ("async def (a, b=1, *, c=None)", False),
        ("attribute", False),
    ],
)
def test_a_signature_may_only_grow(new, kept):
    assert (not list(breaks({"f": "def (a, b=1, *, c=None)"}, {"f": new}))) is kept


def test_names_and_lists_may_only_grow():
    assert not list(breaks({"a": ["x"]}, {"a": ["x", "y"], "b": "new"}))
    assert len(list(breaks({"a": ["x", "y"], "b": "8", "c": "class"}, {"a": ["x"], "b": "4"}))) == 3


def test_attributes_that_only_instances_have():
    target, judge = ScriptedTarget("Hello"), ScriptedJudge(False)
    with pytest.raises(cueline.CheckFailed) as failed:
        cueline.assert_passes(cueline.parse(SCENARIO.format("SemanticCondition\nIt rhymes.")), target, judge=judge)
    assert failed.value.report.summary.failed == 1
    [sent], [question] = target.sent, judge.questions
    assert (sent.input.text, sent.history, sent.run.number, question.criterion) == ("Hi", (), 1, "It rhymes.")
    with pytest.raises(cueline.ScenarioError) as unreadable:
        cueline.parse(SCENARIO.format("Nonesuch"))
    assert (unreadable.value.file, unreadable.value.line) == ("<string>", 4)


@pytest.mark.parametrize("file", ["pyproject.toml", "cueline.toml"])
def test_the_tables_of_the_config(file, tmp_path, monkeypatch, own_checks):
    (tmp_path / "mine.py").write_text("def agent(messages): return 'Hello'\ndef polite(text): return text == 'Hello'")
    (tmp_path / file).write_text(
        '[tool.cueline]\ntarget = "shop"\n'
        '[tool.cueline.targets.shop]\nspec = "mine.py:${SHOP_FUNCTION}"\n'
        '[tool.cueline.checks]\nPolite = "mine.py:polite"\n'
        "[tool.cueline.limits]\nnesting = 100\n"
        "[tool.cueline.prices]\nshop = {input = 2, output = 10}\n"
    )
    monkeypatch.setenv("SHOP_FUNCTION", "agent")
    monkeypatch.chdir(tmp_path)
    assert find_project().name == file
    assert cueline.assert_passes(cueline.parse(SCENARIO.format("Polite"))).prices["shop"].output == 10


def test_a_package_adds_a_check_through_its_entry_point(tmp_path, monkeypatch, own_checks):
    (tmp_path / "promised_manners.py").write_text("def polite(text): return text == 'Hello'")
    (package := tmp_path / "manners-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: manners\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[cueline.checks]\nMannerly = promised_manners:polite\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert cueline.run(cueline.parse(SCENARIO.format("Mannerly")), lambda messages: "Hello").passed


@pytest.mark.parametrize("name", ["cueline_target", "cueline_judge"])
def test_the_plugin_has_its_fixtures(name, request):
    [fixture] = request._fixturemanager.getfixturedefs(name, request.node)
    assert fixture.scope == "session"


def test_the_plugin_has_its_mark(pytestconfig):
    assert any(mark.startswith("cueline:") for mark in pytestconfig.getini("markers"))
