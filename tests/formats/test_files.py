from base64 import b64encode

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cueline.formats.files import load, parse
from cueline.formats.paths import project_root
from cueline.model.messages import Image
from cueline.project.discovery import discover
from cueline.support.errors import ScenarioError, UsageError
from tests.formats.reading import CHECK, TURN, asks, expects

PNG = b"\x89PNG\r\n\x1a\n" + bytes(8)


@pytest.fixture
def project(tmp_path):
    write(tmp_path / "project/cueline.toml", "")
    return tmp_path / "project"


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_ids_come_from_the_root_wherever_the_command_runs(project, monkeypatch):
    path = write(project / "sub/café order.cue.md", TURN + CHECK)
    monkeypatch.chdir(path.parent)
    assert load(path.name)[0].id == "sub/café order.cue.md::café order"
    assert load(path, root=project / "other")[0].source.file == "../sub/café order.cue.md"
    assert project_root(path) == project


@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \n", "\xa0\r\n"])
def test_a_byte_order_mark_and_line_ends_change_nothing(project, line_end):
    def read(text):
        return [
            (each.id, each.tags, asks(each), [(step.detail, step.location) for step in expects(each)])
            for each in load(write(project / "a.md", text))
        ]

    text = f"---\ntags: [a]\n---\n## [USER]\n谢谢 🙂\n\nmore\n## [AGENT]\n{CHECK}-----\n{TURN}"
    text += '### CHECK Json\n```json\n{"a": 1}\n```\n### CHECK Not Equals\n```\nno\n```\n'
    assert read("\ufeff" + text.replace("\n", line_end).replace("no \n", "no\n").replace("no\xa0", "no")) == read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_is_found_and_refused(project, encoding):
    path = write(project / "a.md", f"{TURN}café\n{CHECK}".encode(encoding))
    assert discover([project]).files == [path]
    with pytest.raises(ScenarioError, match=r"a\.md:\d: this file is not UTF-8"):
        load(path)


def test_a_missing_file_is_a_scenario_error(project):
    with pytest.raises(ScenarioError, match=r"gone\.md:1: this file cannot be read"):
        load(project / "gone.md")


def test_an_unknown_format_is_a_usage_error():
    with pytest.raises(UsageError, match="Did you mean 'markdown'"):
        parse(TURN + CHECK, format="markdwn")


def test_parts_keep_their_order_and_a_local_image_is_embedded(project):
    write(project / "my pics/a.png", PNG)
    parts = '### Image\n![A](../my%20pics/a.png "Title")\n### Text\nor\n### Image\n![B](https://example.com/b_(1).png)'
    [scenario] = load(write(project / "sub/a.md", f"## [USER]\nThis\n{parts}\n## [AGENT]\n{CHECK}"))
    assert asks(scenario)[0].input.content == (
        "This",
        Image("data:image/png;base64," + b64encode(PNG).decode(), "A"),
        "or",
        Image("https://example.com/b_(1).png", "B"),
    )


@pytest.mark.parametrize(
    ("part", "words"),
    [
        ("![](../outside.png)", "outside the project"),
        ("![](link.png)", "outside the project"),
        ("![](notes.png)", "not a PNG"),
        ("![](gone.png)", "cannot be read"),
        ("a.png", "not an image"),
        ("", "is empty"),
    ],
)
def test_a_bad_image_is_an_error(project, part, words):
    (project / "link.png").symlink_to(write(project.parent / "outside.png", PNG))
    write(project / "notes.png", "words")
    with pytest.raises(ScenarioError, match=words):
        load(write(project / "a.md", f"## [USER]\n### Image\n{part}\n## [AGENT]\n{CHECK}"))


def test_discovery_takes_scenarios_even_broken_ones_and_counts_the_rest(project):
    taken = {"a.cue.md": "", "b.md": "##[user]\nHi", "c.md": "```\n## sk [USER]", "sub/d.MD": "x\n## ANSWER Empty"}
    ignored = dict.fromkeys(
        (".hidden/a.cue.md", "node_modules/a.cue.md", "env/a.cue.md", "env/pyvenv.cfg", "a.txt"), ""
    )
    for name, text in {**taken, **ignored, "README.md": f"# Usage\n```md\n{TURN}{CHECK}```\n"}.items():
        write(project / name, text)
    found = discover([project / "sub", project, project / "sub/../b.md"])
    assert (found.files, found.passed_over) == ([project / name for name in taken], 1)
    found = discover([project, project / "README.md"])
    assert (project / "README.md" in found.files, found.passed_over) == (True, 0)


def test_discovery_refuses_a_missing_path(project):
    with pytest.raises(UsageError, match="does not exist"):
        discover([project / "gone"])


def test_the_skunit_corpus_loads_without_warnings(corpus):
    scenarios = [scenario for path in discover([corpus / "skunit"]).files for scenario in load(path)]
    assert [scenario.warnings for scenario in scenarios] == [()] * 19


PIECES = (
    "# SCENARIO a|# sk SCENARIO|## sk [USER]|## [USER]|## [AGENT]|## [TOOL]|### Text|### Image|![a](|![a](b)|## ANSWER|"
    "## PARAMETER a|### CHECK|### CHECK Json|### CHECK ToolCall|### CHECK Regex|### CHECK Contains|### CHECK LessThan|"
    '```|~~~|-----|---|- |> |{"a": ["Regex", 1]}|{"function_name": []}|[|{|"|always: [|always: [{Json: 1}]|tags:|'
    "initial_messages: 1|&a|*a|\ud800|\0"
)


@settings(max_examples=300)
@given(
    st.sampled_from(["", "---\n", TURN, TURN + CHECK]),
    st.lists(
        st.tuples(st.sampled_from(PIECES.split("|")) | st.text(max_size=8), st.sampled_from(["\n", "\n", " ", ""])),
        max_size=12,
    ),
)
def test_any_text_gives_testable_scenarios_or_a_scenario_error(start, pieces):
    text = start + "".join(piece + end for piece, end in pieces)
    try:
        scenarios = parse(text)
    except ScenarioError as error:
        assert all(1 <= problem.line <= len(text.splitlines()) + 1 for problem in error.problems)
    else:
        assert scenarios
        assert not any(scenario.why_untestable() for scenario in scenarios)
