"""Fuzzes one parser, which may raise nothing but its own error. It needs `pip install atheris`.

    python scripts/fuzz.py markdown|yaml|json|csv|loose|log|adk FOLDER [libFuzzer flags, such as -max_total_time=600]

FOLDER keeps the inputs. The shortest one for each kind of fault is saved there as `fault-*`, and the search goes on.
"""

import json
import os
import random
import re
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import atheris

with atheris.instrument_imports(include=["cueline"]):
    import cueline.formats.steps.reader  # noqa: F401
    from cueline.api.importing import Imported, Importer
    from cueline.checks.registry import built_in_checks
    from cueline.formats.files import load, parse
    from cueline.formats.tables import read_table
    from cueline.formats.yaml_data import YamlError, read_yaml
    from cueline.model.settings import SETTING_NAMES
    from cueline.support.errors import ScenarioError
    from cueline.support.loose_json import NotJson, find_json

    NAMES = [check.names[0] for check in built_in_checks()]

DOCS = "\n".join(
    page.read_text("utf-8") for page in sorted((Path(__file__).resolve().parents[1] / "docs").glob("*.md"))
)
TURN = "## [USER]\n{{x}}\n## [AGENT]\n"
ROWS = "\n## EXAMPLES\n| x |\n|---|\n| 1 |\n| a\\|b |\n"
VALUES = [
    *["null", "true", "0", "-1", "1.5", "1e999", "9" * 400, '""', '" "', "[]", "{}", "[[]]", "[null]", '{"": {}}'],
    *['"{{x}}"', "{{x}}", '["{{x}}"]', '{"{{x}}": 1}', '"\\ud800"', '"\\u0000"', '"("', '"a[*].b[-1]"', '"²"', "İ"],
    *(f'"{word}"' for word in [*SETTING_NAMES, "examples", "parent", "defaults", "tools", "$ref", "selector"]),
    *(form.format(name) for name in NAMES for form in ("{}", '["Not {}", 1]', '["{}", "{{{{x}}}}"]')),
]
CALL = '"name": "f", "arguments": "{}"'
LOGS = [
    '[{"role": "user", "content": "a"}, {"role": "assistant", "tool_calls": [{"id": "1", "function": {CALL}}]}, '
    '{"role": "tool", "tool_call_id": "1", "content": "b"}]',
    '{"input": "a", "output": [{"type": "function_call", "call_id": "1", CALL}, '
    '{"type": "function_call_output", "call_id": "1", "output": "b"}]}',
    '{"system": "s", "messages": [{"role": "user", "content": [{"type": "text", "text": "a"}]}, {"role": "assistant", '
    '"content": [{"type": "tool_use", "id": "1", "name": "f", "input": {"x": [1]}}]}, '
    '{"role": "user", "content": [{"type": "tool_result", "tool_use_id": "1", "is_error": true}]}]}',
    '{"conversations": [{"from": "human", "value": "a"}, {"from": "function_call", "value": {CALL}}, '
    '{"from": "observation", "value": "b"}, {"from": "gpt", "value": "c"}]}',
    '[{"type": "human", "data": {"content": "a"}}, {"lc": 1, "id": ["AIMessage"], "kwargs": {"content": "b"}}]',
]
EVAL_CASES = [
    '{"eval_cases": [{"evalId": "a", "session_input": {"state": {"k": 1}}, "conversation": [{"user_content": '
    '{"parts": [{"text": "a"}]}, "final_response": {"parts": [{"text": "b"}]}, "intermediate_data": {"tool_uses": '
    '[{"name": "f", "args": {"x": 1}}], "invocation_events": [{"content": {"parts": [{"text": "c"}]}}]}}]}]}',
    '{"eval_id": "a", "conversation_scenario": {"starting_prompt": "a", "conversation_plan": "b"}}',
    '[{"query": "a", "reference": "b", "expected_tool_use": [{"tool_name": "f", "tool_input": {"x": 1}}]}]',
    '[{"name": "a", "data": [{"query": "a"}], "initial_session": {"state": {"k": 1}}}]',
]


def seeds(parser: str) -> list[str]:
    def blocks(language: str) -> list[str]:
        return re.findall(rf"```{language}\n(.*?)```", DOCS, re.S)

    steps = blocks("yaml")
    if corpus := os.environ.get("CUELINE_CORPUS"):
        steps += [path.read_text("utf-8-sig") for path in sorted(Path(corpus).rglob("*.yaml"))]
    # Parents are not at hand, and a missing one would end the reading early.
    steps = [re.sub(r"(?m)^parent:.*", "examples: [{x: 1}]", text) for text in steps]
    documents = []
    for text in steps:
        with suppress(YamlError):
            documents.append(json.dumps(read_yaml(text), indent=0))
    markdown = [text if "[USER]" in text else TURN + text for text in blocks("md")]
    return {
        "markdown": markdown + [text + ROWS for text in markdown],
        "yaml": steps,
        "json": documents,
        "csv": [*blocks("csv"), 'sep=;\na;b\n"1\n""";\n', "a\tb\n1\t2\n", '{"a": [1.10], "B": "x"}\n{"a": null}\n'],
        "log": [*blocks("jsonl"), *(text.replace("CALL", CALL) for text in LOGS)],
        "adk": EVAL_CASES,
        "loose": ['See [1]: {"a": [1.5, "x,]\\""],} Bye', '```json\n[{"a": null},]\n```', "-1e3"],
    }[parser]


def read(parser: str, text: str) -> None:
    if parser == "loose":
        with suppress(NotJson):
            value = find_json(text)
            assert find_json(json.dumps(value)) == value
        return
    if parser in ("log", "adk"):
        # Importing reads a log as scoring does, and each file that it writes must load.
        Path("log.json").write_bytes(text.encode())
        with TemporaryDirectory(dir=".") as folder:
            assert (found := list(Importer(Path(folder)).run([Path("log.json")])))
            assert all(len(load(each.path)) == 1 if isinstance(each, Imported) else each.line >= 1 for each in found)
        return
    try:
        if parser == "csv":
            Path("rows.csv").write_bytes(text.encode())
            assert read_table(Path("rows.csv"), "rows.csv")
        else:
            scenarios = parse(text, parser)
            assert len({scenario.id for scenario in scenarios}) == len(scenarios)
    except ScenarioError as error:
        assert all(problem.line >= 1 and problem.message for problem in error.problems)


def main(parser: str, folder: str, *flags: str) -> None:
    texts = seeds(parser)
    lines = [line for text in texts for line in text.splitlines(keepends=True)]
    Path(folder, "inputs").mkdir(parents=True, exist_ok=True)
    os.chdir(folder)
    # It marks the project's root, so that no input can name a file outside this folder.
    Path("cueline.toml").touch()
    for number, text in enumerate(texts):
        Path("inputs", f"seed-{number}").write_bytes(text.encode())

    def mutate(data: bytes, limit: int, seed: int) -> bytes:
        """Changed bytes seldom get past the syntax, so whole values and lines are changed too."""
        chance, text = random.Random(seed), data.decode(errors="replace")
        pattern, others = chance.choice(
            [(r'"[^"\n]*"|[\w.]+', VALUES), (r"\[[^][]*]|{[^{}]*}", VALUES), ("(?m)^", lines)]
        )
        if chance.random() < 0.4 or not (places := list(re.finditer(pattern, text))):
            return atheris.Mutate(data, limit)
        start, end = chance.choice(places).span()
        return (text[:start] + chance.choice(others) + text[end:]).encode()[:limit]

    def attempt(data: bytes) -> None:
        try:
            read(parser, data.decode(errors="replace"))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            saved = Path(f"fault-{type(error).__name__}-{Path(place.filename).stem}-{place.lineno}")
            if not saved.exists() or len(data) < saved.stat().st_size:
                saved.write_bytes(data)

    atheris.Setup(
        [sys.argv[0], "inputs", "-max_len=2000", "-print_final_stats=1", *flags], attempt, custom_mutator=mutate
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv[1:])
