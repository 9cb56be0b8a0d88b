import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cueline.formats.cases import read_cases
from cueline.formats.tables import read_table
from cueline.support.errors import ScenarioError


def saved(folder, content, name="t.csv"):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name, name


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ('item,note\nlamp,"a, b;\nc"\nmug,\n', [2, 4]),
        ('item;note\nlamp;"a, b;\nc"\nmug;', [2, 4]),
        ('item\tnote\nlamp\t"a, b;\nc"\nmug\t\n', [2, 4]),
        ('sep=|\nitem|note\nlamp|"a, b;\nc"\nmug|\n', [3, 5]),
        ('\ufeffitem,note\r\nlamp,"a, b;\r\nc"\r\nmug,\r\n', [2, 4]),
        ('\n,\nitem,note\n\nlamp,"a, b;\nc"\n , \nmug,\n\n', [5, 8]),
        ('" Item ", NOTE ,\nlamp, "a, b;\nc",\nmug,,\n', [2, 4]),
        ('\ufeff{"Item": "lamp", " note": "a, b;\\nc"}\r\n\r\n{"item": "mug", "note": ""}', [1, 3]),
    ],
)
def test_ways_to_save_a_table_give_the_same_rows(tmp_path, text, lines):
    rows = read_table(*saved(tmp_path, text))
    assert [row.cells for row in rows] == [{"item": "lamp", "note": "a, b;\nc"}, {"item": "mug", "note": ""}]
    assert [row.line for row in rows] == lines


CELL = st.text(alphabet='aé,;\t"\n \u2028', max_size=6).map(lambda text: f"x{text}")


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), min_size=1, max_size=3), st.sampled_from(",;\t"))
def test_cells_survive_a_round_trip(tmp_path_factory, rows, delimiter):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows([("a", "b"), *rows])
    read = read_table(*saved(tmp_path_factory.getbasetemp(), text.getvalue()))
    assert [(row.cells["a"], row.cells["b"]) for row in read] == [(a.strip(), b.strip()) for a, b in rows]


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        ("Orders\na,b\n1,2\n", 1, "'orders'.*title"),
        ("Orders\na;b\n1;2\n", 1, "'orders'.*title"),
        ("Orders,\na,b\n1,2\n", 1, "'orders'.*title"),
        ("a,b\n1,2\n3\n", 3, "has 2 columns, but this row has 1"),
        ("a,b\n1,2,3\n", 2, "this row has 3. Put a cell that holds ',' in quotes"),
        ("a, A\n1,2\n", 1, "'a' is there twice"),
        ('a,b\n1,"2\n3,4\n', 2, "Close each quote"),
        ("a,b\n", 1, "no rows"),
        ("", 1, "no rows"),
        ("a,b\n1,é\n".encode("cp1252"), 2, "not UTF-8"),
        ("a,b\n1,2\n".encode("utf-16"), 1, "not UTF-8"),
        ('{"a": 1}\n{"a": \n', 2, "not valid JSON"),
        ('{"a": 1}\n[1]\n', 2, "not a JSON object"),
        ('{"a": 1}\n{"a": 1, "a": 2}\n', 2, "the key 'a'"),
        ('{"a": 1, "A": 2}\n', 1, "'a' is there twice"),
    ],
)
def test_a_faulty_table_is_refused_with_its_line(tmp_path, content, line, words):
    with pytest.raises(ScenarioError, match=words) as raised:
        read_table(*saved(tmp_path, content))
    assert raised.value.line == line


def test_labels_and_optional_columns(tmp_path):
    labels = ["TRUE", " Yes", "pass", "1", "False", "NO", "Fail ", "0"]
    text = "reply,criterion,label,notes\n" + "".join(f"Hi,It greets.,{label},mine\n" for label in labels)
    cases = read_cases(*saved(tmp_path, text))
    assert [case.label for case in cases] == [True] * 4 + [False] * 4
    assert (cases[0].id, cases[0].check.kind, cases[0].category, cases[0].prompt) == ("line 2", "condition", "", "")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("reply,label\nHi,1\n", "1: .*lacks 'criterion'"),
        ('{"reply": "Hi", "label": true}', "1: .*lacks 'criterion'"),
        ('{"reply": "Hi", "criterion": "x", "label": null}', "1: the label is ''"),
        ('{"reply": ["Hi"], "criterion": "x", "label": 1}', "1: 'reply' holds a list"),
        ("reply,criterion,label\nHi,x,maybe\n,x,1\nHi, ,0\n", "2: .*'maybe'.*\n.*3: the reply.*\n.*4: the criterion"),
        ("kind,reply,criterion,label\nsimlar,Hi,x,1\n", "2: .*Did you mean 'similar'"),
        ("promt,reply,criterion,label\nq,Hi,x,1\n", "Did you mean 'prompt'"),
        ("id,reply,criterion,label\na,Hi,x,1\na,Ho,x,0\n", "3: the id 'a' is already on line 2"),
    ],
)
def test_faulty_cases_are_refused(tmp_path, text, words):
    with pytest.raises(ScenarioError, match=words):
        read_cases(*saved(tmp_path, text))


def test_spaces_around_a_cell_are_not_part_of_it(tmp_path):
    (tmp_path / "rows.csv").write_text("a,b\nlamp ,mug\u00a0\n", encoding="utf-8")
    assert read_table(tmp_path / "rows.csv", "rows.csv")[0].cells == {"a": "lamp", "b": "mug"}
