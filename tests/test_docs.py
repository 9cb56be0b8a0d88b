"""The manual's examples work, and its links lead somewhere. Pages on one target have their examples run beside it."""

import re
import shlex
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import cueline
from cueline import Reply, ToolCall
from cueline.checks import registry
from cueline.cli import main
from cueline.project.config import find_project
from tests.support.checking import outcome_in_markdown, played, turn

pytestmark = pytest.mark.extras

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return [body for _, body in re.findall(rf"^(`{{3,}}){language}\n(.*?)^\1$", page.read_text("utf-8"), re.S | re.M)]


def every(language):
    return pytest.mark.parametrize(
        "text", [pytest.param(text, id=page.name) for page in PAGES for text in blocks(page, language)]
    )


def executed(name, **given):
    for text in blocks(ROOT / "docs" / name, "python"):
        exec(text, given)
    return given


@pytest.fixture(autouse=True)
def empty_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_added", {})
    (tmp_path / "cueline.toml").touch()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(`+).*?\1", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


@every("md")
def test_markdown_loads(text):
    assert cueline.parse(f"## [USER]\nHi\n## [AGENT]\n{text}" if text.startswith("### CHECK") else text)


@every("yaml")
def test_yaml_loads(text, tmp_path):
    for parent in re.findall(r"^parent: (\S+)", text, re.M):
        (tmp_path / parent).write_text("defaults: {}")
    for rows in blocks(ROOT / "docs" / "examples.md", "csv"):
        for name in re.findall(r"^examples: (\S+)", text, re.M):
            (tmp_path / name).write_text(rows, "utf-8")
    if not re.search(r"^test:", text, re.M):
        text += "test: [{type: input, text: Hi}, {type: assertion, activity: {type: message}}]"
    (tmp_path / "a.cue.yaml").write_text(text, "utf-8")
    assert cueline.load("a.cue.yaml")


@every("toml")
def test_configs_load(text, tmp_path, monkeypatch):
    for name in re.findall(r"\$\{(\w+)}", text):
        monkeypatch.setenv(name, "2")
    (tmp_path / "cueline.toml").write_text(text, "utf-8")
    assert find_project().name == "cueline.toml"


@every("sh")
def test_commands_exist_with_their_flags(text):
    for line in text.replace("\\\n", " ").splitlines():
        if line.startswith("cueline "):
            _, name, *words = shlex.split(line, comments=True)
            known = {flag for each in main.get_command(None, name).params for flag in each.opts + each.secondary_opts}
            assert {word.partition("=")[0] for word in words if word.startswith("-")} <= known


def test_the_readme_shows_what_its_example_prints(tmp_path):
    (tmp_path / "refund.cue.md").write_text(blocks(PAGES[0], "md")[0])
    (tmp_path / "agent.py").write_text(blocks(PAGES[0], "python")[0])
    command, _, output = blocks(PAGES[0], "text")[0].partition("\n")
    done = subprocess.run([sys.executable, "-m", *command.split()[1:]], capture_output=True, text=True)
    assert done.stdout.startswith(output)


def test_the_python_page(tmp_path):
    (tmp_path / "judge.py").write_text("def judge(question): return 'cannot' not in question.criterion")
    (tmp_path / "cueline.toml").write_text('judge = "judge.py:judge"')
    reply = Reply("Your money back.", tool_calls=[ToolCall("refund", {"order_id": "A-42"})])
    page = executed("python.md", agent=lambda messages: reply, answer="Sorry.")
    page["test_refund"]()
    page["test_greeting"]()


def test_the_logs_page(tmp_path):
    page = ROOT / "docs" / "logs.md"
    (tmp_path / "chats.jsonl").write_text(blocks(page, "jsonl")[0])
    command, _, output = blocks(page, "text")[0].partition("\n")
    assert CliRunner().invoke(main, shlex.split(command)[2:]).output.startswith(output.rpartition(" in ")[0])
    executed("logs.md")


def test_the_extending_page():
    assert played(turn(body="Hi"), executed("extending.md")["Echo"]()).outcome == "passed"
    assert [outcome_in_markdown("MaxWords", "1", reply) for reply in ("a", "a b")] == ["passed", "failed"]


def test_the_judges_and_targets_pages():
    judge = executed("judges.md", my_classifier=lambda reply, criterion: float(reply == "You said: Hi"))["judge"]
    assert (
        played(turn("SemanticCondition", "It echoes."), executed("targets.md")["agent"], judge=judge).outcome
        == "passed"
    )


def test_the_state_page():
    around = executed(
        "state.md",
        contextmanager=contextmanager,
        temporary_database=lambda customer: nullcontext(SimpleNamespace(count=lambda table: 1)),
        build_agent=lambda db: lambda messages: "ok",
    )["fresh_shop"]
    text = turn() + blocks(ROOT / "docs" / "state.md", "md")[0]
    assert played(text, None, around=around, context={"customer": "ada"}).outcome == "passed"
