"""Each way to make a scenario. A maker gets a `Project`, and gives its files by the ending of their names.

Every row becomes a scenario that asks the row's `question`, and has the project's checks with the row's operands.
"""

import csv
import io
import json

import xlsxwriter


def _settings(project, **more):
    return "".join(f"{name}: {json.dumps(value)}\n" for name, value in (project.settings | more).items())


def _front_matter(project, **more):
    return f"---\n{lines}---\n" if (lines := _settings(project, **more)) else ""


def _check_sections(project, row, keyword="### CHECK"):
    bodies = [(name, each if isinstance(each, str) else json.dumps(each)) for name, each in project.checks_of(row)]
    return "".join(f"{keyword} {name}\n{body}\n" for name, body in bodies)


def _chat(project, row):
    return f"# SCENARIO {row['id']}\n## [USER]\n{row['question']}\n## [AGENT]\n{_check_sections(project, row)}"


def _invocation(project, row):
    tool = "## PARAMETER tool\ntrack\n" if project.case["target"] == "mcp" else ""
    checks = _check_sections(project, row, "## ANSWER")
    return f"# SCENARIO {row['id']}\n{tool}## PARAMETER question\n{row['question']}\n{checks}"


def _document(project, row):
    checks = [{name: operand} for name, operand in project.checks_of(row)]
    steps = [{"type": "input", "text": row["question"]}, {"type": "assertion", "check": checks}]
    return {"name": row["id"], **project.settings, "test": steps}


def _yaml(project, row):
    """The reply is checked with a pattern, which only this format has."""
    others = "".join(
        f"  - type: assertion\n    check: [{name}: {json.dumps(operand)}]\n"
        for name, operand in project.checks_of(row)[1:]
    )
    return (
        f'name: "{row["id"]}"\n{_settings(project)}test:\n  - type: input\n    text: "{row["question"]}"\n'
        f'  - type: assertion\n    activity: {{text: [EQUALS, "{row["reply"]}"]}}\n{others}'
    )


def _placeholders(project):
    """Each value is one whole cell."""
    return {column: f"{{{{{column}}}}}" for column in project.rows[0]}


def _table(project):
    lines = [project.rows[0], ["---"] * len(project.rows[0]), *(row.values() for row in project.rows)]
    return "## EXAMPLES\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _csv(project):
    writer = csv.DictWriter(text := io.StringIO(), list(project.rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(project.rows)
    return text.getvalue()


def _every_row(project, write):
    return _front_matter(project) + "".join(write(project, row) for row in project.rows)


def markdown(project):
    return {".cue.md": _every_row(project, _chat)}


def invocation(project):
    return {".cue.md": _every_row(project, _invocation)}


def yaml(project):
    return {f"_{row['id']}.cue.yaml": _yaml(project, row) for row in project.rows}


def json_file(project):
    return {f"_{row['id']}.cue.json": json.dumps(_document(project, row)) for row in project.rows}


def markdown_table(project):
    return {".cue.md": _front_matter(project) + _chat(project, _placeholders(project)) + _table(project)}


def invocation_table(project):
    return {".cue.md": _front_matter(project) + _invocation(project, _placeholders(project)) + _table(project)}


def simulation(project):
    row = _placeholders(project)
    keys = f"say: {row['question']}\nanswers: [{{when: [NotEmpty], stop: true}}]\n"
    text = f"# SCENARIO {row['id']}\n## [SIMULATE]\n{keys}{_check_sections(project, row)}"
    return {".cue.md": _front_matter(project) + text + _table(project)}


def markdown_csv(project):
    cells = _placeholders(project)
    front = _front_matter(project, examples=f"{project.name}.csv", context={"order": cells["id"]})
    return {".cue.md": front + _chat(project, cells), ".csv": _csv(project)}


def markdown_xlsx(project):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, cells in enumerate([project.rows[0], *(row.values() for row in project.rows)]):
            sheet.write_row(number, 0, list(cells))
    front = _front_matter(project, examples=f"{project.name}.xlsx")
    return {".cue.md": front + _chat(project, _placeholders(project)), ".xlsx": content.getvalue()}


def yaml_jsonl(project):
    rows = "".join(json.dumps(row | {"user": {"asks": row["question"]}}) + "\n" for row in project.rows)
    cells = _placeholders(project) | {"question": "{{user.asks}}"}
    return {".cue.yaml": f"examples: {project.name}.jsonl\n{_yaml(project, cells)}", ".jsonl": rows}


def json_inline(project):
    return {".cue.json": json.dumps(_document(project, _placeholders(project)) | {"examples": project.rows})}


def _test_module(expressions):
    """Each expression plays one scenario. pytest runs the tests, and a script can call the functions in `PLAYS`."""
    plays = "".join(f"    lambda **settings: {each},\n" for each in expressions)
    return {
        "_test.py": f"import pytest\nimport cueline\n\nPLAYS = [\n{plays}]\n\n"
        "@pytest.mark.parametrize('index', range(len(PLAYS)))\ndef test_order(index):\n    PLAYS[index]()\n"
    }


def parse(project):
    text = markdown_table(project)[".cue.md"]
    return _test_module(
        f"cueline.assert_passes(cueline.parse({text!r})[{index}], **settings)" for index in range(len(project.rows))
    )


def builder(project):
    def chain(row):
        checks = "".join(f".should({name!r}, {operand!r})" for name, operand in project.checks_of(row))
        return f"cueline.chat(**{project.settings!r}, **settings).with_prompt({row['question']!r}){checks}.assert_all()"

    return _test_module(map(chain, project.rows))


FILE_MAKERS = (
    markdown,
    invocation,
    yaml,
    json_file,
    markdown_table,
    invocation_table,
    simulation,
    markdown_csv,
    markdown_xlsx,
    yaml_jsonl,
    json_inline,
)
PYTHON_MAKERS = (parse, builder)
MAKERS = {maker.__name__: maker for maker in (*FILE_MAKERS, *PYTHON_MAKERS)}
