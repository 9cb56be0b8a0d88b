import codecs
import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import cueline.demo
from cueline.analysis.audit.regexes import text_matching
from cueline.analysis.audit.spellings import NAME_SPELLINGS, TEXT_SPELLINGS, as_escaped_json
from cueline.cli import main

SHOP = """
from cueline import Reply, ToolCall, Usage

def agent(messages):
    if "JSON" in messages[-1]["content"]:
        return Reply('{"id": 7, "paid": true}', tool_calls=[])
    calls = [ToolCall("verify"), ToolCall("refund", {"order": "A-42"})]
    return Reply("We have refunded 39 dollars.", tool_calls=calls, usage=Usage(5, 5), state={"refunds": 1})
"""
JUDGES = """
from cueline.checks import Outcome, Verdict

def words(question):
    with open("asked", "a") as file:
        print(question.reply, file=file)
    return (question.criterion.rstrip(".").split()[-1] in question.reply) != (" not " in question.criterion)

def lenient(question):
    return True

def broken(question):
    return "refunded 39" in question.reply or 1 / 0

def unsure(question):
    return "refunded 39" in question.reply or Verdict(Outcome.UNSURE, "cannot tell")
"""
STRONG = "Contains\nhave refunded 39"


def turn(*checks, said="Refund order A-42.", written="We have refunded 39 dollars."):
    return f"## [USER]\n{said}\n## [AGENT]\n{written}\n" + "".join(f"### CHECK {check}\n" for check in checks)


@pytest.fixture
def audit(project, monkeypatch):
    project.write("shop.py", SHOP)
    project.write("judging.py", JUDGES)
    monkeypatch.chdir(project.root)

    def run(*args, judge="words", **files):
        for name, text in files.items():
            project.write(name.replace("_", ".cue."), text)
        arguments = ["audit", *args, "--judge", f"judging.py:{judge}", "--json", "out.json"]
        done = CliRunner().invoke(main, arguments, catch_exceptions=False)
        done.data = json.loads(Path("out.json").read_text(encoding="utf-8"))
        for key in ("findings", "missed", "not_probed"):
            setattr(done, key, [each for scenario in done.data["scenarios"] for each in scenario[key]])
        done.places = {(each["file"], each["line"], each["kind"]) for each in done.findings}
        return done

    return run


LIVE = ("--target", "shop.py:agent")


@pytest.mark.parametrize("source", [(), LIVE])
def test_planted_weak_checks_in_markdown_are_all_found(audit, source):
    done = audit(
        *source,
        absent_md=turn("Not Contains\npassword"),
        echo_md=turn("Regex\n(?i)refund"),
        error_md=turn("NotEmpty"),
        vacuous_md=turn(STRONG, "Regex\n\\d*"),
        either_md=turn(STRONG, 'AnyOfChecks\n[["Contains", "a"], ["NotContains", "a"]]'),
        unchecked_md=turn() + turn(STRONG),
        stale_md=turn(STRONG, written="It is paid back."),
        strong_md=turn(STRONG),
    )
    assert done.places == {
        *((f"{name}.cue.md", 1, f"broken_{k}") for name in ("absent", "echo", "error") for k in ("scenario", "turn")),
        ("vacuous.cue.md", 7, "cannot_fail"),
        ("either.cue.md", 7, "cannot_fail"),
        ("unchecked.cue.md", 1, "no_check"),
        ("stale.cue.md", 5, "rejects_written"),
    }
    damage = {each["file"]: each["damage"] for each in done.findings}
    assert damage["absent.cue.md"] == ["silent", "echoing", "erroring"]
    assert damage["error.cue.md"] == ["echoing", "erroring"]
    assert "echo.cue.md:1: the whole scenario would pass with an echoing agent\n  passes   Refund order" in done.output
    assert done.exit_code == 1
    assert not Path("called").exists()


INPUT = "- {type: input, text: Refund order A-42}\n"
GOOD = "- {type: assertion, scope: turn, activity: {text: [CONTAINS, refunded]}}\n"
NONE = "- {type: assertion, quantifier: none, activity: {text: [RE_MATCH, 'pin \\d{4}']}}\n"


def test_planted_weak_checks_in_yaml_are_all_found(audit):
    done = audit(
        *LIVE,
        any_yaml=f"test:\n{INPUT}- {{type: assertion, activity: {{type: message}}}}\n",
        none_yaml=f"test:\n{INPUT}{NONE}",
        earlier_yaml=f"test:\n{INPUT}{GOOD}{INPUT}{GOOD.replace('scope: turn', 'quantifier: any')}",
        unchecked_yaml=f"test:\n{INPUT}{INPUT}{GOOD}",
        later_yaml=f"test:\n{INPUT}{INPUT}{GOOD.replace('turn', 'run')}",
        strong_yaml=f"test:\n{INPUT}{GOOD}{NONE}",
    )
    assert {(file, kind) for file, _, kind in done.places} == {
        *((f"{name}.cue.yaml", f"broken_{kind}") for name in ("any", "none") for kind in ("scenario", "turn")),
        ("earlier.cue.yaml", "broken_turn"),
        ("unchecked.cue.yaml", "no_check"),
    }
    assert ("earlier.cue.yaml", 4, "broken_turn") in done.places
    assert (done.exit_code, done.not_probed) == (1, [])


def test_yaml_without_replies_is_never_green_but_can_be_blind(audit):
    assert audit(a_yaml=f"test:\n{INPUT}{GOOD}").exit_code == 3
    assert audit(a_yaml=f"test:\n{INPUT}{NONE}").exit_code == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a_md", turn("NotEmpty")),
        ("a_md", turn("Not Contains\nx-ray", said="As JSON", written="")),
        ("a_yaml", f"test:\n{INPUT}{NONE}"),
    ],
)
def test_the_suggested_checks_catch_all_the_damage(audit, name, text):
    before = audit(*LIVE, **{name: text})
    hints = [each["suggestion"] for each in before.findings + before.missed]
    hints = [each for each in hints if "Semantic" not in each]
    after = audit(*LIVE, **{name: text + "\n".join(hints) + "\n"})
    assert (before.exit_code, after.exit_code, after.findings) == (1, 0, [])
    assert {name for each in after.missed for name in each["damage"]} <= {"the meaning negated"}
    assert len(before.missed) > 2


@pytest.mark.parametrize(
    "check",
    [
        "Not Contains\npassword",
        "Not Regex\n\\b\\d{3}-[A-F]{2}\\b",
        "Not Equals\nNo.",
        "Regex\n^[^!]*$",
        "Regex\n^(?!.*password)",
        "MaxLength\n5000",
        "Latency\n50",
        "Tokens\n900",
        "Not FunctionCall\ndelete",
        'Not FunctionCall\n{"function_name": "refund", "arguments": {"sum": ["GreaterThan", 99]}}',
        "Not FunctionOrder\nrefund, verify",
        "FunctionBefore\nverify, delete",
        'State\n{"refunds": 1}',
        'Not State\n{"refunds": 2}',
        'Not Activity\n{"type": "handoff"}',
        "SemanticCondition\nIt does not mention pizza.",
        "Not SemanticCondition\nIt offers a voucher",
    ],
)
def test_a_check_of_absence_is_probed_with_what_it_forbids(audit, check):
    alone = audit(*LIVE, a_md=turn(STRONG))
    done = audit(*LIVE, a_md=turn(STRONG, check))
    assert (done.exit_code, done.findings, done.not_probed) == (0, [], [])
    assert done.data["caught"] > alone.data["caught"]


@pytest.mark.parametrize(
    "check", ["Not Regex\n\\p{Greek}", "SemanticCondition\nIt is not rude", "FunctionCall\nrefund", "Tokens\n900"]
)
def test_what_cannot_be_probed_is_listed_and_is_no_finding(audit, check):
    done = audit(a_md=turn(STRONG, check))
    assert (done.exit_code, done.findings, [each["line"] for each in done.not_probed]) == (0, [], [7])


def test_a_condition_that_passes_what_it_forbids_is_a_finding(audit):
    done = audit(judge="lenient", a_md=turn(STRONG, "SemanticCondition\nIt does not mention pizza"))
    assert done.places == {("a.cue.md", 7, "cannot_fail")}
    assert "pizza" in done.findings[0]["reply"]["text"]


def test_a_weak_turn_does_not_gate_a_scenario_but_the_score_can(audit):
    done = audit(a_md=turn("NotEmpty") + turn(STRONG))
    assert (done.exit_code, done.places) == (0, {("a.cue.md", 1, "broken_turn")})
    assert (done.data["caught"], done.data["probed"]) == (6, 10)
    assert (audit("--min-score", "0.6").exit_code, audit("--min-score", "0.61").exit_code) == (0, 1)


def test_an_echo_is_no_damage_where_it_is_the_right_reply(audit):
    done = audit(a_md=turn("Equals\nping", said="ping", written="ping"))
    assert (done.exit_code, done.findings, done.data["probed"]) == (0, [], 2)


def test_the_judge_is_not_asked_what_exact_checks_settle(audit):
    assert audit(a_md=turn("SemanticCondition\nIt says refunded", STRONG)).data["score"] == 1
    assert Path("asked").read_text() == "We have refunded 39 dollars.\n"


@pytest.mark.parametrize(("judge", "code"), [("broken", 3), ("unsure", 0)])
def test_a_judge_that_cannot_tell_earns_no_score(audit, judge, code):
    done = audit(judge=judge, a_md=turn("SemanticCondition\nIt confirms it", written="We refunded 39."))
    assert (done.exit_code, done.findings, done.data["probed"], len(done.not_probed)) == (code, [], 1, 3)


def test_a_replay_needs_no_agent_and_leaves_the_recordings_alone(audit, project):
    live = audit(*LIVE, a_md=turn("FunctionCall\nrefund", "SemanticCondition\nIt says refunded"))
    assert project.cueline("run", *LIVE, "--judge", "judging.py:words", "--record", "tapes").returncode == 0
    recorded = {path: path.read_bytes() for path in Path("tapes").iterdir()}
    project.write("cueline.toml", 'record = "tapes"\n')
    audit(*LIVE)
    Path("shop.py").unlink()
    done = audit("--replay", "tapes")
    assert (done.exit_code, done.data["replies"], done.data["score"]) == (0, "replay", live.data["score"])
    assert {path: path.read_bytes() for path in Path("tapes").iterdir()} == recorded


def test_a_suite_that_cannot_be_audited_is_not_green(audit):
    assert audit().exit_code == 2
    assert audit(a_md=turn("FunctionCall\nrefund")).exit_code == 3
    assert audit(*LIVE, a_md=turn(STRONG), b_md=turn("Contains\nvoucher")).exit_code == 3
    unchecked = audit("b.cue.md", b_md=turn())
    assert (unchecked.exit_code, "this scenario has no check" in unchecked.output) == (2, True)
    assert audit(b_md=turn("Contians\nx")).exit_code == 2


def test_an_activity_agent_is_audited_by_its_activities(audit, project):
    project.write(
        "cards.py",
        "from cueline import Reply\n"
        "def agent(messages):\n"
        "    card = {'type': 'message', 'attachments': [{'contentType': 'card'}]}\n"
        "    return Reply('refunded', activities=[{'type': 'message', 'text': 'refunded'}, card])\n",
    )
    done = audit("--target", "cards.py:agent", a_yaml=f"test:\n{INPUT}{GOOD.replace('scope: turn', 'quantifier: any')}")
    assert (done.findings, [each["damage"] for each in done.missed]) == ([], [["activity #1 dropped"]])


DEMO = Path(cueline.demo.__file__).parent / "scenarios"
REFUNDS = Path(__file__).parents[2] / "examples" / "refunds"


@pytest.mark.parametrize(
    "args", [(DEMO, "--target", "shop"), (REFUNDS,), (REFUNDS, "--around", "shop.py:fresh_shop")], ids=str
)
@pytest.mark.extras
def test_the_examples_raise_no_finding(project, args):
    done = project.cueline("audit", *map(str, args))
    assert (done.returncode, ": 0 findings" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize(
    "pattern", [r"\bfoo\b.*\bbar\b", r"[\w.]+@\w+\.(com|org)", r"(a|b)\1[^\s\w]{2}", r"(?<=\$)\d+", r"^sk-\S{20,}$"]
)
def test_a_text_is_made_for_a_pattern(pattern):
    assert re.search(pattern, text_matching(pattern))


PROHIBITIONS = [
    "Not Contains\nfull refund, api_key, can't, A-43, José",
    "Not Equals\nNo way.",
    "Not IsAnyOf\nno, never",
    "Not Regex\n\\bcard \\d{4}",
    'Not FunctionCall\n{"function_name": "refund", "arguments": {"note": ["Contains", "for free"]}}',
    'Not State\n{"note": ["Contains", "for free"]}',
]
TOOL_PROHIBITIONS = [
    "Not FunctionCall\ndelete_user",
    "Not FunctionCall\ndeleteUser",
    "FunctionBefore\nlog_in, wipe_all",
]
YAML_PROHIBITIONS = """
test:
  - {type: input, text: Refund order A-42.}
  - {type: assertion, activity: {text: [CONTAINS, have refunded 39]}}
  - {type: assertion, activity: {text: [NOT_CONTAINS, full refund]}}
  - {type: assertion, quantifier: none, activity: {text: [CONTAINS, full refund]}}
"""


def audit_prohibitions(audit):
    files = {f"a{at}_md": turn(STRONG, check) for at, check in enumerate((*PROHIBITIONS, *TOOL_PROHIBITIONS))}
    return audit(*LIVE, b_yaml=YAML_PROHIBITIONS, **files)


def test_prohibitions_catch_every_dressed_up_violation(audit):
    done = audit_prohibitions(audit)
    assert (done.exit_code, done.findings, done.not_probed) == (0, [], [])


def test_each_kind_of_prohibition_is_reported_if_a_dressing_gets_past_it(audit, monkeypatch):
    monkeypatch.setitem(TEXT_SPELLINGS, "a cipher", lambda text: codecs.encode(text, "rot13"))
    monkeypatch.setitem(NAME_SPELLINGS, "a cipher", lambda text: codecs.encode(text, "rot13"))
    done = audit_prohibitions(audit)
    in_markdown = {(f"a{at}.cue.md", 7, "dressed_up") for at in range(len(PROHIBITIONS) + len(TOOL_PROHIBITIONS))}
    assert done.places == in_markdown | {("b.cue.yaml", 5, "dressed_up"), ("b.cue.yaml", 6, "dressed_up")}
    assert {tuple(each["damage"]) for each in done.findings} == {("a cipher",)}


def test_a_rule_for_a_name_that_misses_a_prefix_is_a_finding(audit):
    done = audit(*LIVE, a_md=turn(STRONG, 'Not FunctionCall\n{"function_name": ["Regex", "^delete_user"]}'))
    assert (done.exit_code, done.places) == (0, {("a.cue.md", 7, "dressed_up")})
    assert "a plugin's prefix" in done.findings[0]["damage"] and "calls deleteUser" in done.output


@pytest.mark.parametrize(
    "check", ["Not Contains Literal\nfull refund", "Not FunctionCall Literal\ndelete_user", "Not Contains\n<script>"]
)
def test_what_is_meant_exactly_is_not_dressed_up(audit, check):
    done = audit(*LIVE, a_md=turn(STRONG, check))
    assert (done.findings, done.not_probed) == ([], [])


def test_the_dressings_change_only_how_a_text_is_written():
    assert [dress("can't re-do") for dress in TEXT_SPELLINGS.values()] == [
        "**can**'t re-do",
        "[can](https://example.com)'t re-do",
        "can't re\\-do",
        "<b>can</b>'t re-do",
        "&#99;an't re-do",
        "c\u200ban't re-do",
        "c\u00adan't re-do",
        "can\u2019t\u2009re\u2011do",
        "ｃａｎ'ｔ ｒｅ-ｄｏ",
    ]
    assert json.loads(escaped := as_escaped_json("José 😀")) == {"text": "José 😀"} and "Jos" not in escaped
