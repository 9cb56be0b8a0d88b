"""Files as editors, Windows and web pages leave them give the same result as clean ones."""

import json
import os
import sys
import tomllib

import pytest

import cueline
from cueline.formats.spaces import spaced_toml
from cueline.formats.steps.json_data import read_json
from cueline.formats.yaml_data import read_yaml
from cueline.project.config import find_project
from cueline.reports.json_report import render
from cueline.support.errors import CuelineError, UsageError
from cueline.targets.activity.credentials import Credentials, find_credentials, read_env_file


def outcomes(path):
    report = cueline.run(cueline.load(path), lambda messages: "Café: " + messages[-1]["content"])
    return [
        (each.name, turn.reply.text, [check.outcome for check in turn.checks])
        for each in report.scenarios
        for run in each.runs
        for turn in run.turns
    ]


def settings(path):
    return find_project(explicit=path).settings


STEPS = [
    {"type": "input", "text": "谢谢🙂"},
    {"type": "assertion", "quantifier": "none", "activity": {"text": ["CONTAINS", "Café"]}},
]
# No value holds a space, so that each space may be replaced.
SAMPLES = {
    "a.md": (
        outcomes,
        "---\nruns: 2\n---\n# SCENARIO Zoë\n\n## [USER]\n谢谢🙂\n\n## [AGENT]\n\n### CHECK Not Contains\nx, Café\n",
    ),
    "a.yaml": (
        outcomes,
        "name: Zoë\ntest:\n  - type: input\n    text: 谢谢🙂\n  - type: assertion\n    quantifier: none\n"
        '    activity:\n      text: [CONTAINS, "Café"]\n',
    ),
    "a.json": (outcomes, json.dumps({"name": "Zoë", "test": STEPS}, indent=2, ensure_ascii=False)),
    "pyproject.toml": (settings, "# Zoë's\n[tool.cueline]\nruns = 2\ncontext = { user = 'Zoë', said = \"谢谢\" }\n"),
    ".env": (read_env_file, '# Zoë\nNAME = Zoë\nexport SAID="谢谢"\n'),
}
FORMS = {
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "trailing spaces": lambda text: text.replace("\n", "  \n"),
    "trailing no-break spaces": lambda text: text.replace("\n", "\xa0\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
}


@pytest.fixture
def folder(tmp_path):
    (made := tmp_path / "mes scénarios").mkdir()
    return made


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", SAMPLES)
def test_the_same_result_as_a_clean_file(folder, name, form):
    read, text = SAMPLES[name]
    (path := folder / name).write_bytes(text.encode())
    clean = read(path)
    assert "Zoë" in str(clean)
    path.write_bytes(FORMS[form](text).encode())
    assert read(path) == clean


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", SAMPLES)
def test_another_encoding_is_named(folder, name, encoding):
    read, text = SAMPLES[name]
    # ASCII in UTF-16 with no byte-order mark is valid UTF-8.
    text = text.encode("ascii", "ignore").decode() if encoding == "utf-16-le" else text
    (path := folder / name).write_bytes(text.encode(encoding, "ignore"))
    with pytest.raises(CuelineError, match="not UTF-8"):
        read(path)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('é🙂:~["10~€",~10~€,~"~"]~', ["10~€", "10~€", "~"]),
        ("é🙂: Prix:~10", "Prix:~10"),
        ("é🙂: order~#1", "order~#1"),
        ("é🙂:~|\n~~10~€\n~~Prix:~10\n", "10~€\nPrix:~10\n"),
    ],
)
def test_a_no_break_space_inside_a_yaml_value_stays(text, value):
    assert json.dumps(read_yaml(text.replace("~", "\xa0"))["é🙂"]) == json.dumps(value).replace("~", "\\u00a0")


def test_a_no_break_space_inside_a_json_or_toml_text_stays():
    assert read_json('[\xa0"\\"\xa0",\xa01]') == ['"\xa0', 1]
    text = "# it's\na~=~[\"\\\"~#\",~'~\\',~\"\"\"\n\"~\"\"\"\",~'''\n'~'''']~\n".replace("~", "\xa0")
    assert tomllib.loads(spaced_toml(text)) == {"a": ['"\xa0#', "\xa0\\", '"\xa0"', "'\xa0'"]}


@pytest.mark.parametrize("table", ["tool.Cueline", "Tool.cueline"])
def test_the_configs_table_in_another_case_is_not_passed_over(folder, table):
    (folder / "pyproject.toml").write_text(f'[{table}]\nalways = [["Not Contains", "Traceback"]]\n')
    with pytest.raises(UsageError, match="lower case"):
        find_project([folder])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_path_in_another_encoding_can_be_reported(folder):
    (folder / "cueline.toml").touch()
    (path := folder / os.fsdecode(b"\xe9t\xe9/caf\xe9.md")).parent.mkdir()
    path.write_text("## [USER]\nHi\n## [AGENT]\n### CHECK Contains\nok\n")
    [written] = json.loads(render(cueline.run(cueline.load(path), lambda messages: "ok")))["scenarios"]
    assert (written["file"], written["outcome"]) == (r"\udce9t\udce9/caf\udce9.md", "passed")


def test_the_sign_in_settings_of_an_env_file_may_be_in_any_case_but_must_be_readable(folder):
    prefix = "Connections__Service_Connection__Settings__"
    (path := folder / ".env").write_text(f"{prefix}ClientId=app\n{prefix}TenantId=t\n{prefix}ClientSecret=made-up")
    assert find_credentials(env_file=path) == Credentials("app", "made-up", "t")
    path.write_text(f'{prefix}ClientId=app\n{prefix}ClientSecret="made-up')
    with pytest.raises(UsageError, match=r"\.env:2: this line cannot be read") as refusal:
        find_credentials(env_file=path)
    assert "made-up" not in str(refusal.value)
