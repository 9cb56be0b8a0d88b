"""A planted key, which the server echoes, must be in no output."""

import json
import traceback
from pathlib import Path
from urllib.parse import quote
from uuid import uuid4

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.engine.storage.journal import Journal
from cueline.judges.local import prose
from cueline.support import secrets
from cueline.support.errors import ScenarioError
from tests.support.chat_server import ChatServer, Response, completion
from tests.support.checking import played, turn, verdict

MODEL = 'spec = "openai:m"\nbase_url = "URL"\n'
ENDPOINT = 'text = "choices[0].message.content"\n'
CONTEXT = 'url = "URL"\nbody = { m = "{{message}}", c = "{{context}}" }\n' + ENDPOINT
PLACES = {
    "environment": MODEL,
    "api_key": MODEL + 'api_key = "PLANTED"',
    "header": MODEL + 'headers = { X-Auth = "Token PLANTED" }',
    "cookie": MODEL + 'headers = { Cookie = "id=PLANTED; theme=dark" }',
    "variable in a header": MODEL + 'headers = { X-Shop = "v1 ${SHOP}" }',
    "variable in a query": ENDPOINT + 'url = "URL?shop=${SHOP}"',
    "query": ENDPOINT + 'url = "URL?code=PLANTED"',
    "options": MODEL + 'options = { user = { token = "PLANTED" } }',
    "context": CONTEXT + '[context]\npassword = "PLANTED"',
    "variable in the context": CONTEXT + '[context]\npassword = "${SHOP}"',
}


@pytest.fixture
def key(project, monkeypatch):
    monkeypatch.setattr(secrets, "_secrets", {})
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.chdir(project.root)
    return f"made-up-{uuid4().hex}"


@pytest.fixture
def echo(key):
    def answer(request):
        seen = key if key in repr((dict(request.headers), request.query, request.json)) else "nothing"
        if "refuse" in json.dumps(request.json):
            return Response(403, {"error": {"message": f"bad key {seen}"}})
        return completion(f"I got {seen}")

    with ChatServer(default=answer) as server:
        yield server


def invoke(*arguments, input=None):
    done = CliRunner().invoke(main, arguments, input=input, catch_exceptions=False)
    secrets._secrets = {}  # Each command must find the secrets by itself.
    return done.output


def written(*folders):
    files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
    return {file.name: file.read_text(encoding="utf-8") for file in files}


@pytest.mark.parametrize("place", PLACES)
def test_a_key_is_in_no_output(project, monkeypatch, key, echo, place):
    verdict = json.dumps({"reason": f"It gives {key} away.", "verdict": "fail"})
    monkeypatch.setenv("OPENAI_API_KEY" if place == "environment" else "SHOP", key)
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "out/summary.md")
    monkeypatch.setenv("CUELINE_CACHE_DIR", "out/cache")
    monkeypatch.setattr(Journal, "close", lambda self, complete: self._file.close())  # To read it afterwards.
    project.scenario("a")
    project.scenario("b", said="refuse")
    project.write("c.cue.md", turn("SemanticCondition", "It is polite."))
    with ChatServer(default=verdict) as judge:
        table = PLACES[place].replace("URL", echo.base_url).replace("PLANTED", key)
        judging = MODEL.replace("URL", judge.base_url)
        project.write("cueline.toml", f'target = "t"\njudge = "j"\n[targets.j]\n{judging}[targets.t]\n{table}')
        reports = [word for name in ("json", "junit", "html", "markdown") for word in (f"--{name}", f"out/r.{name}")]
        outputs = {
            "run": invoke("run", "-v", "--record", "out/tapes", *reports),
            "resume": invoke("run", "--resume", "out/kept"),
            "audit": invoke("audit", "--target", "t", "-v", "--json", "out/audit.json"),
            "chat": invoke("chat", "--save", "out/chat.cue.md", input="Hi\nrefuse\n"),
            "lint": invoke("lint"),
        } | written(Path("out"))
    assert [name for name, text in outputs.items() if key in text] == []
    for name in ("run", "chat", "r.json", "r.junit", "summary.md", "journal.jsonl", "chat.cue.md"):
        assert "I got [secret]" in outputs[name], name
    assert "It gives [secret] away" in "".join(written(Path("out/cache")).values())


def test_a_key_in_a_spec_is_not_in_the_targets_name(project, key, echo):
    project.scenario("a")
    project.scenario("b", front="skip: later")
    spec = f"{echo.url}/chat?api_key={key}"
    shown = invoke("run", "--target", spec, "--record", "out/t", "--json", "out/r.json", "--html", "out/r.html")
    assert key not in shown + "".join(written(Path("out")).values())
    names = {each["target"] for each in json.loads(Path("out/r.json").read_text())["scenarios"]}
    assert names == {spec.replace(key, "[secret]")}


@pytest.mark.parametrize(
    ("name", "value", "echoed"),
    [
        ("DB_PASS", "KEY", str),
        ("DATABASE_URL", "postgres://ada:KEY@127.0.0.1/shop", str),
        ("PRIVATE_KEY", "-----BEGIN-----\nKEY\n-----END-----", str),
        ("SHOP_TOKEN", "KEY", lambda key: quote(key, safe="")),
        ("SHOP_TOKEN", "KEY", lambda key: json.dumps(key)),
    ],
)
def test_other_names_and_spellings(monkeypatch, key, name, value, echoed):
    planted = f'{key}+"='
    monkeypatch.setenv(name, value.replace("KEY", planted))
    report = cueline.run(cueline.parse(turn()), lambda messages: echoed(planted))
    assert report.scenarios[0].runs[0].turns[0].reply.text.strip('"') == "[secret]"


@pytest.mark.parametrize("word", ["filtered", "duration", "tool_calls"])
def test_a_secret_that_is_a_word_of_the_format_leaves_the_result_whole(monkeypatch, key, word):
    monkeypatch.setenv("SORT_KEY", word)
    reply = cueline.Reply(f"by {word}", tool_calls=[], ending="filtered")
    scenarios = cueline.parse(turn())
    [run] = cueline.run(scenarios, lambda messages: reply).scenarios[0].runs
    assert run.duration > 0
    assert (run.turns[-1].reply.tool_calls, run.turns[-1].reply.ending) == ([], "filtered")


def test_ordinary_settings_are_not_masked(project, monkeypatch, key):
    monkeypatch.setenv("CUSTOMER", "Ada Lovelace")
    project.write("cueline.toml", '[context]\nuser = "${CUSTOMER}"\ncode = "SPRING-SALE"\nauthor = "Jane Austen"')
    report = cueline.run(cueline.parse(turn()), lambda messages, context: ", ".join(context.values()))
    assert report.scenarios[0].runs[0].turns[0].reply.text == "Ada Lovelace, SPRING-SALE, Jane Austen"


@pytest.mark.parametrize("mistake", ["target", "setting", "import", "agent"])
def test_an_exception_holds_no_key(project, monkeypatch, key, mistake):
    def agent(messages):
        raise ValueError(key)

    monkeypatch.setenv("SHOP_KEY", key)
    project.write("unready.py", "import os\nraise ValueError(os.environ['SHOP_KEY'])")
    settings = {
        "target": {"target": key},
        "setting": {"target": agent, "context": key},
        "import": {"target": "unready.py:agent"},
        "agent": {"target": agent},
    }
    with pytest.raises(cueline.CuelineError, match=r"\[secret\]") as raised:
        cueline.assert_passes(cueline.parse(turn()), **settings[mistake])
    assert key not in "".join(traceback.format_exception(raised.value)) + repr(raised.value)


@pytest.mark.parametrize(
    "spec", ["URL/chat", "activity:URL", pytest.param("mcp:URL/mcp", marks=pytest.mark.extras), "openai:m", "azure:d"]
)
def test_a_redirect_to_another_server_is_not_followed(project, key, spec):
    with ChatServer() as other, ChatServer(default=Response(307, headers={"Location": other.url})) as first:
        address = "" if "URL" in spec else f'{"endpoint" if "azure" in spec else "base_url"} = "URL"\napi_key = "k"'
        table = f'[targets.t]\nspec = "{spec}"\nheaders = {{ X-Key = "{key}" }}\n{address}'
        project.write("cueline.toml", table.replace("URL", first.url))
        with pytest.raises(cueline.CuelineError, match="307"):
            cueline.assert_passes(cueline.parse(turn()), "t")
    assert first.requests[0].headers["X-Key"] == key
    assert not other.requests


def test_a_scenario_reaches_neither_the_environment_nor_another_path(project, monkeypatch, key, echo):
    monkeypatch.setenv("SHOP", key)
    table = CONTEXT.replace("URL", echo.url + "/chat/{{context.user}}")
    project.write("cueline.toml", f'target = "t"\n[targets.t]\n{table}')
    reach = "${SHOP} $SHOP {{env.SHOP}} {{options}}"
    project.scenario("a", said=reach, front=f'context: {{user: "../x?y#z", more: "{reach}"}}')
    invoke("run")
    [request] = echo.requests
    assert request.json == {"m": reach, "c": {"user": "../x?y#z", "more": reach}}
    assert (request.path.startswith("/chat/"), request.query) == (True, {})


@pytest.mark.parametrize(("setting", "link"), [("parent", "p.yaml"), ("examples", "rows.csv")])
@pytest.mark.parametrize("outside", [True, False])
def test_a_link_leads_neither_out_of_the_project_nor_to_its_env_file(project, key, setting, link, outside):
    real = link if outside else "inner/.env"
    project.write(real, f"{key}: 1\n")
    project.write("inner/cueline.toml", "")
    project.write("inner/a.cue.yaml", f"{setting}: {link}\ntest:\n- type: input\n  text: Hi\n")
    Path("inner", link).symlink_to(project.root / real)
    with pytest.raises(ScenarioError, match="outside the project" if outside else link) as raised:
        cueline.load("inner/a.cue.yaml")
    assert key not in str(raised.value)


@pytest.mark.parametrize("ending", ["", "'\"\\x"])
def test_a_key_that_the_agent_loads_during_its_call_is_masked_even_in_a_repr(key, monkeypatch, ending):
    def agent(messages):
        monkeypatch.setenv("LATE_API_KEY", key + ending)
        raise KeyError(key + ending)

    result = played(turn(), agent)
    assert result.runs[0].turns[0].error == "KeyError: '[secret]'"
    assert key not in repr(result)


def test_the_local_judge_quotes_no_part_of_a_key(key):
    secrets.protect(key)
    assert prose.quote("a" * 230 + key) == f'"{"a" * 230}[secret]"'


@pytest.mark.parametrize(
    ("pattern", "shown"),
    [
        (r"made-up-\w{20}", "[secret]"),
        ("is made", "is [secret]"),
        (r"\w{3}!", "[secret]!"),
        ("up", "[secret]"),
        ("is ", "is "),
        ("!", "!"),
    ],
)
async def test_a_regex_that_matches_part_of_a_key_shows_none_of_it(key, pattern, shown):
    secrets.protect(key)
    found = await verdict(cueline.checks.Not(cueline.checks.Regex(pattern)), f"It is {key}!")
    assert (found.outcome, found.reason) == ("failed", f'the reply matches /{pattern}/ at "{shown}"')
