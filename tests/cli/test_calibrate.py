import json

import pytest

from tests.support.chat_server import ChatServer

# Each reply spells out the verdict to give it: outcome, score and guess, with "-" for none.
JUDGE = """
from cueline.model.verdict import Verdict

def judge(question):
    outcome, score, guess = question.reply.split()[:3]
    if outcome == "raise":
        raise ValueError("out of order")
    reason = f"{question.kind} {question.prompt}"
    score = None if score == "-" else float(score)
    return Verdict(outcome, reason, score=score, guess={"y": True, "n": False}.get(guess))
"""
CONFIG = 'judge = "judge.py:judge"\njudge_cache = false\n'
MIXED = [
    ("passed 0.99 y", True),
    ("passed 0.85 y", True),
    ("failed 0.01 n", True),
    ("unsure 0.6 y", True),
    ("passed 0.82 y", False),
    ("passed 0.93 y", False),
    ("failed 0.123 n", False),
    ("unsure - -", False),
]


def calibrated(project, cases, *flags, config=CONFIG, code=0, **options):
    project.write("judge.py", JUDGE)
    project.write("cueline.toml", config)
    rows = [
        {"id": f"c{n}", "category": "abAB"[n % 4], "reply": reply, "criterion": "It holds.", "label": label}
        for n, (reply, label) in enumerate(cases)
    ]
    project.write("cases.jsonl", "\n".join(map(json.dumps, rows)))
    done = project.cueline("calibrate", "cases.jsonl", "--json", "out/c.json", *flags, **options)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stdout, json.loads((project.root / "out/c.json").read_text(encoding="utf-8"))


def counts(figures):
    shares = [figures[name] for name in ("accuracy", "false_passes", "false_fails", "unsure")]
    return [(share["count"], share["total"]) for share in shares]


def test_figures_and_misses_whatever_the_config_says_of_the_agent(project):
    config = CONFIG + 'unsure = "guess"\nruns = 3\naround = "no.py:such"\ntarget = "no.py:such"\n'
    shown, data = calibrated(project, MIXED, config=config)
    assert data["format"] == 1
    assert [(case["id"], case["outcome"], case["guess"]) for case in data["cases"]][2:5] == [
        ("c2", "failed", False),
        ("c3", "unsure", True),
        ("c4", "passed", True),
    ]
    assert data["cases"][7]["guess"] is None
    assert counts(data["overall"]) == [(4, 8), (2, 4), (1, 4), (2, 8)]
    assert counts(data["categories"]["a"]) == [(2, 4), (1, 2), (1, 2), (0, 4)]
    assert "50.0% [21.5-78.5] 4/8" in shown
    assert [line for line in shown.splitlines() if line.startswith("FALSE")] == [
        "FALSE PASS cases.jsonl:6: c5 (score 0.930)",
        "FALSE PASS cases.jsonl:5: c4 (score 0.820)",
        "FALSE FAIL cases.jsonl:3: c2 (score 0.010)",
    ]


def test_the_pasted_band_gives_the_promised_figures(project):
    shown, data = calibrated(project, MIXED, "--false-pass-rate", "0.25")
    pasted = next(line for line in shown.splitlines() if "unsure_band" in line)
    assert pasted.strip() == "unsure_band = [0.13, 0.83]"
    assert "too few false cases to show a rate of 25%: 4 got a verdict, and it takes 12" in shown
    assert "does not move the 1 verdict with no score" in shown
    _, again = calibrated(project, MIXED, config=CONFIG + pasted)
    assert again["overall"] == data["advice"]["band"]["figures"]
    assert counts(again["overall"])[1:] == [(1, 4), (1, 4), (3, 8)]


@pytest.mark.parametrize(
    ("cases", "words"),
    [
        ([("passed - -", False)], "gave no scores"),
        ([("passed - -", False), ("failed 0.1 n", False)], "No band holds"),
        ([("passed 1 y", False)], "No band holds"),
        ([("passed 0.9 y", True)], "no false case"),
    ],
)
def test_no_band_is_suggested_where_none_would_do(project, cases, words):
    shown, data = calibrated(project, cases, "--false-pass-rate", "0.1")
    assert words in shown
    assert data["advice"]["band"] is None


@pytest.mark.parametrize(("lowest", "low"), [("0.4", 0.2), ("0.1", 0.09)])
def test_a_band_from_unsure_cases_alone_still_fails_low_scores(project, lowest, low):
    cases = [("unsure 0.7 y", True), (f"unsure {lowest} n", False)]
    assert calibrated(project, cases, "--false-pass-rate", "0.1")[1]["advice"]["band"]["low"] == low


def test_errors_are_never_right_and_do_not_dilute_false_passes(project):
    shown, data = calibrated(project, [("raise - -", False), ("raise - -", True), ("passed - -", False)], code=3)
    assert counts(data["overall"]) == [(0, 3), (1, 1), (0, 0), (0, 1)]
    assert (data["cases"][0]["outcome"], data["cases"][0]["guess"]) == ("error", None)
    assert "2 errors" in shown
    assert "out of order" in shown


def test_a_model_judge_and_nothing_secret_or_active_is_shown(project):
    key = "sk-not-a-real-key"
    with ChatServer(default='{"reason": "fine", "verdict": "pass"}') as server:
        env = {"OPENAI_BASE_URL": server.base_url, "OPENAI_API_KEY": key}
        cases = [("Sorry!", True), (f"\x1b[2J {key}", False)]
        shown, data = calibrated(project, cases, "--judge", "openai:m", "--no-judge-cache", "-j1", config="", env=env)
    assert "Sorry!" in json.dumps(server.requests[0].json)
    assert counts(data["overall"])[:2] == [(1, 2), (1, 1)]
    assert "\\x1b[2J [secret]" in shown
    assert key not in json.dumps(data)


def test_kind_and_prompt_of_a_csv_reach_the_judge(project):
    project.write("judge.py", JUDGE)
    project.write("other.toml", CONFIG)
    project.write("cases.csv", "Kind;Prompt;Reply;Criterion;Label\nSimilar;Open?;passed - -;We are shut.;NO\n")
    assert "reason:    similar Open?" in project.cueline("calibrate", "cases.csv", "--config", "other.toml").stdout


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--json", "cases.csv"], "has the cases"), (["--false-pass-rate", "3"], "such as 0.03"), (["-j0"], "1 or more")],
)
def test_wrong_usage(project, flags, words):
    project.write("cases.csv", "reply,criterion,label\nHi,It greets.,yes\n")
    done = project.cueline("calibrate", "cases.csv", "--judge", "app.py:agent", *flags)
    assert done.returncode == 2
    assert words in done.stderr


SHIPPED = [{"name": "order", "arguments": {"id": 7}, "result": "shipped"}]


@pytest.mark.parametrize("file", ["cases.jsonl", "cases.csv"])
def test_a_grounded_case_shows_the_judge_its_tool_results(project, file):
    project.write("judge.py", "def judge(question):\n    return question.tool_calls[0].result in question.reply\n")
    project.write("cueline.toml", CONFIG)
    cases = [("It has shipped.", True), ("It is lost.", False)]
    rows = [{"kind": "grounded", "reply": reply, "label": label, "tool_calls": SHIPPED} for reply, label in cases]
    project.write("cases.jsonl", "\n".join(map(json.dumps, rows)))
    cell = json.dumps(SHIPPED).replace('"', '""')
    project.write(
        "cases.csv", "kind,reply,label,tool_calls\n" + "".join(f'grounded,{a},{b},"{cell}"\n' for a, b in cases)
    )
    assert project.cueline("calibrate", file, "--json", "c.json").returncode == 0
    written = json.loads((project.root / "c.json").read_text(encoding="utf-8"))
    assert [case["outcome"] for case in written["cases"]] == ["passed", "failed"]


@pytest.mark.parametrize(
    ("calls", "fault"),
    [(None, "needs 'tool_calls'"), ("shipped", "cannot be read"), ([{"name": "order"}], "'order' has no 'result'")],
)
def test_a_grounded_case_without_usable_results_is_refused(project, calls, fault):
    project.write("cases.jsonl", json.dumps({"kind": "grounded", "reply": "Hi", "label": True, "tool_calls": calls}))
    done = project.cueline("calibrate", "cases.jsonl")
    assert done.returncode == 2
    assert "cases.jsonl:1" in done.stderr
    assert fault in done.stderr
