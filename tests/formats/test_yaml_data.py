import pytest

from cueline.formats.yaml_data import YamlError, read_yaml


@pytest.mark.parametrize("text", ["no", "on", "12:30", "010", "1_000", "2024-01-02T03:04:05Z"])
def test_what_only_old_yaml_converts_stays_text(text):
    assert read_yaml(f"key: {text}") == {"key": text}


def test_core_scalars():
    values = read_yaml("[true, ~, -3, 0x1f, 1.10, 1e3, '5', !!str 5]")
    assert repr(values) == "[True, None, -3, 31, 1.1, 1000.0, '5', '5']"


def test_lines_and_written_text_are_kept():
    data = read_yaml("a: 1.10\nb:\n  - x\n  - 2.50", first_line=10)
    assert (data.lines, data.written) == ({"a": 10, "b": 11}, {"a": "1.10"})
    assert (data["b"].lines, data["b"].written) == ([12, 13], {0: "x", 1: "2.50"})


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later():
    data = read_yaml("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: *a")
    assert (data["c"], data["d"]) == ({"x": 3, "y": 1, "z": 2}, {"x": 1, "y": 1})


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a: 1\na: 2", 2, "already on line 1"),
        ("a: 1\nb: *missing", 2, "not valid YAML"),
        ("a: !custom x", 1, "not supported"),
        ("a: {{name}}", 1, "quote it"),
        ("<<: 1", 1, "mappings only"),
        ("&a [*a]", 1, "nested more than"),
        pytest.param("- " * 500 + "x", 1, "nested more than", id="deep"),
        ("a: \x07", 1, "control character"),
    ],
)
def test_errors_name_the_line(text, line, words):
    with pytest.raises(YamlError, match=words) as caught:
        read_yaml(text)
    assert caught.value.line == line


@pytest.mark.parametrize(
    "text",
    ["- " * 101 + "a", "? " * 101 + "a", "- " * 9 + "[a: " * 46 + "b" + "]" * 46, "- " * 100_000 + "a"],
    ids=["dashes", "question marks", "pairs in brackets", "deeper than the stack"],
)
def test_nesting_is_refused_in_every_style(text):
    with pytest.raises(YamlError, match="nested more than 100 deep"):
        read_yaml(text)
