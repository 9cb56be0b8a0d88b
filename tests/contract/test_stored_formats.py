"""The samples are files of format 1, as users have them. Never write them anew: a later format gets its own.

Those in samples_8b1e61f were written by the release of that commit. Their scenarios cover what the keys of journals
and recordings are made of: tools, context, examples, `always`, prohibitions, judged checks and each kind of history.
"""

import json
import shutil
from pathlib import Path

import jsonschema
import msgspec
import pytest
from click.testing import CliRunner

from cueline.cli import main
from cueline.engine.storage.recording_file import read_recording
from cueline.reports.reading import read_report

HERE = Path(__file__).parent
UNREACHABLE = """
def agent(messages): raise AssertionError("the agent was called")
def judge(question): raise AssertionError("the judge was called")
courier = agent
"""


@pytest.fixture(autouse=True, params=["samples", "samples_8b1e61f"])
def result(request, tmp_path, monkeypatch):
    """The stored result, in a copy of its project."""
    shutil.copytree(HERE / request.param, tmp_path, dirs_exist_ok=True)
    (tmp_path / "shop.py").write_text(UNREACHABLE)
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("result.json").read_bytes())


def played(result):
    return [each for each in result["scenarios"] if each["file"].startswith("scenarios/")]


def cueline(*arguments, exit_code):
    done = CliRunner().invoke(main, [*arguments, "--json", "new.json"], catch_exceptions=False)
    assert done.exit_code == exit_code, done.output
    return json.loads(Path("new.json").read_bytes())


def lost(old, new, path="$"):
    """Where `new` lacks or changes something of `old`. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        return [each for key in old for each in lost(old[key], new.get(key, ...), f"{path}.{key}")]
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [each for at, item in enumerate(old) for each in lost(item, new[at], f"{path}[{at}]")]
    return [] if old == new else [f"{path}: {old!r} became {new!r}"]


def without(keys, data):
    if isinstance(data, dict):
        return {key: without(keys, value) for key, value in data.items() if key not in keys}
    return [without(keys, item) for item in data] if isinstance(data, list) else data


def test_a_result_is_reported_whole(result):
    exit_code = 2 if any(each.get("unreadable") for each in result["scenarios"]) else 1
    reports = ("--html", "r.html", "--junit", "r.xml", "--markdown", "r.md")
    new = cueline("report", "result.json", *reports, exit_code=exit_code)
    # Merged results are no longer a shard.
    assert lost(result | {"shard": None}, new) == []
    assert lost(result["shard"], msgspec.to_builtins(read_report("result.json").shard)) == []
    for name in ("r.html", "r.xml", "r.md"):
        assert "Refund for lamp" in Path(name).read_text(encoding="utf-8")


def test_a_result_fits_the_published_schema(result):
    schema = json.loads((HERE.parents[1] / "schemas" / "result.schema.json").read_bytes())
    jsonschema.Draft202012Validator(schema).validate(result)


def test_recordings_are_read_whole(result):
    paths = list(Path("recordings").iterdir())
    assert len(paths) == sum(bool(each["runs"]) for each in played(result))
    for path in paths:
        assert lost(json.loads(path.read_bytes()), json.loads(msgspec.json.encode(read_recording(path)))) == []


def test_recordings_replay_to_the_results_that_they_gave(result):
    new = cueline("run", "scenarios", "--replay", "recordings", exit_code=1)
    assert all(run["replayed"] for each in new["scenarios"] for run in each["runs"])
    assert "replay miss" not in json.dumps(new)
    # A replay takes its own time, asks no judge, and may word its reasons better.
    assert (
        lost(without({"duration", "judging", "traceback", "reason", "detail"}, played(result)), new["scenarios"]) == []
    )


def test_a_journal_is_resumed_whole_but_for_its_errors():
    kept = [json.loads(line)["run"] for line in Path("journal/journal.jsonl").read_bytes().splitlines() if line]
    new = cueline("run", "scenarios", "--resume", "journal", exit_code=1)
    runs = [run for each in new["scenarios"] for run in each["runs"]]
    for old, now in zip(kept, runs, strict=True):
        if old["outcome"] == "error":
            assert "was called" in json.dumps(now)
        else:
            assert lost(old, now) == []
