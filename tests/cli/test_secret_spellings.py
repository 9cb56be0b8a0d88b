"""However a secret is escaped, it is in no output."""

import html
import json
import random
import re
import shlex
import string
from pathlib import Path
from urllib.parse import quote, quote_plus, urlencode

import msgspec
import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main
from cueline.engine.storage.journal import Journal
from cueline.model.messages import Reply, ToolCall, Usage
from cueline.reports.files import FORMATS
from cueline.support import secrets
from cueline.support.secrets import MASK, protect, redact, redacted, redacted_part
from tests.support.checking import turn

ENCODINGS = [
    str,
    repr,
    ascii,
    json.dumps,
    quote,
    html.escape,
    shlex.quote,
    re.escape,
    lambda text: json.dumps(text, ensure_ascii=False).replace("/", "\\/"),
    lambda text: json.dumps(text).replace("+", "\\u002B").replace("&", "\\u0026"),
    lambda text: repr(text.encode()),
    lambda text: urlencode({"key": text}),
    lambda text: re.sub("%..", lambda escape: escape[0].lower(), quote_plus(text)),
    lambda text: text.encode().decode("latin-1"),
    lambda text: text.encode("ascii", "xmlcharrefreplace").decode(),
]
# What an error passes through on its way out, after one of those.
WRAPPERS = [str, repr, json.dumps]


def made_up(seed):
    """A secret, and the words between its signs. None of them may get out."""
    chance = random.Random(seed)
    words = ["".join(chance.choices(string.ascii_letters, k=chance.randint(7, 10))) for _ in range(4)]
    signs = ["".join(chance.choices("\"'/+\\ %&=<>-_.\té谢😀", k=chance.randint(1, 3))) for _ in words]
    text = "".join(sign + word for sign, word in zip(signs, words, strict=True))
    return text.strip() + chance.choice(["", "=", "é", "\\"]), words


@pytest.fixture(autouse=True)
def no_earlier_secrets(monkeypatch):
    monkeypatch.setattr(secrets, "_secrets", {})


@pytest.mark.parametrize("seed", range(40))
def test_every_spelling_is_masked(seed):
    secret, words = made_up(seed)
    protect(secret)
    for text in (wrap(encode(secret)) for encode in ENCODINGS for wrap in WRAPPERS):
        masked = redact(f"before {text} after")
        assert re.fullmatch(r"before \S*\[secret\]\S* after", masked), text
        shown = masked + redacted(Reply(text)).text + redacted_part(text, len(text) // 2, len(text) // 2 + 1)
        assert not [word for word in words if word in shown]
    harmless = Reply(" ".join(words))
    assert redacted(harmless) is harmless


@pytest.mark.parametrize("seed", range(4))
def test_no_spelling_is_in_any_output(project, monkeypatch, seed):
    secret, words = made_up(seed)
    spelt = "\n".join(encode(secret) for encode in ENCODINGS)

    def agent(messages):
        if messages[-1]["content"] == "raise":
            raise KeyError(spelt)
        return Reply(spelt, tool_calls=[ToolCall("find", {spelt: [spelt]})])

    monkeypatch.chdir(project.root)
    monkeypatch.setattr("cueline.targets.specs.import_object", lambda *_: agent)
    monkeypatch.setattr(Journal, "close", lambda self, *_, **__: self._file.close())  # To read it afterwards.
    for name, value in {"SHOP_API_KEY": secret, "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary"}.items():
        monkeypatch.setenv(name, value)
    project.scenario("a", contains="missing")
    project.scenario("b", said="raise")
    reports = " ".join(f"--{name} out/r.{name}" for name in FORMATS)
    commands = (
        f"run -v --record out {reports}",
        "run --resume out",
        "audit --target app.py:agent --json out/a",
        "chat",
    )
    outputs = [CliRunner().invoke(main, each, input="Hi\nraise\n", catch_exceptions=False).output for each in commands]
    with pytest.raises(cueline.CuelineError) as raised:
        cueline.assert_passes(cueline.parse(turn(user="raise")), agent)
    outputs += [str(raised.value), *(file.read_text("utf-8") for file in (Path("summary"), *Path("out").iterdir()))]
    assert sum(MASK in output for output in outputs) >= 10
    assert not [word for word in words for output in outputs if word in output]


def test_a_number_in_the_config_is_masked(project, monkeypatch):
    def agent(messages, context):
        pin = context["pin_token"]
        return Reply(f"ten {pin}", tool_calls=[ToolCall("pay", {"with": pin})])

    monkeypatch.chdir(project.root)
    monkeypatch.setattr("cueline.targets.specs.import_object", lambda *_: agent)
    project.write("cueline.toml", 'target = "app.py:agent"\n[context]\npin_token = 4815162342')
    project.scenario("a")
    done = CliRunner().invoke(main, "run -v --record out --json out/r.json")
    assert (done.exit_code, MASK in done.output) == (0, True)
    assert "4815162342" not in done.output + "".join(file.read_text() for file in Path("out").iterdir())
    assert CliRunner().invoke(main, "run --replay out").exit_code == 0
    # The first release recorded the number as it was.
    [recording] = Path("out").glob("*.recording.json")
    recording.write_text(recording.read_text().replace(f'"pin_token": "{MASK}"', '"pin_token": 4815162342'))
    assert "4815162342" in recording.read_text()
    assert CliRunner().invoke(main, "run --replay out").exit_code == 0


def test_a_count_that_equals_a_secret_stays_a_number():
    protect("4815162342")
    masked = redacted(Reply("4815162342", usage=Usage(4815162342, 1)))
    assert (masked.text, msgspec.to_builtins(masked.usage)["input_tokens"]) == (MASK, 4815162342)


def test_a_variable_that_is_replaced_is_masked_with_both_values(monkeypatch):
    for value in ("the-first-value", "the-later-value"):
        monkeypatch.setenv("SHOP_API_KEY", value)
        assert redact(value) == MASK
    assert redact("the-first-value") == MASK


def test_so_is_a_value_that_is_gone_before_anything_quotes_it(monkeypatch):
    redact("")
    for value in ("the-first-value", "the-later-value"):
        monkeypatch.setenv("SHOP_API_KEY", value)
    monkeypatch.delenv("SHOP_API_KEY")
    assert redact("the-first-value the-later-value") == f"{MASK} {MASK}"


def test_a_variable_that_was_read_as_ascii_is_masked():
    misread = "made-up-é-value".encode().decode("ascii", "surrogateescape")
    protect(misread)
    assert {redact(each) for each in ("made-up-é-value", misread, ascii(misread)[1:-1])} == {MASK}
