import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import cueline
from cueline.cli import main

CODE = """
import json
from pathlib import Path
from cueline import Reply, ToolCall
from cueline.judges import Verdict

def agent(messages):
    said = json.loads(Path("reply.json").read_text())
    result = {"status": said["status"], "turn": len(messages)}
    return Reply(said["text"], tool_calls=[ToolCall("track", {"id": 7}, result=result)])

class Judge:
    async def __aenter__(self):
        Path("opened").touch()

    async def __aexit__(self, *error): ...

    def __call__(self, question):
        return True if "easy" in question.criterion else Verdict("unsure", "hard to say", guess=True)

judge = Judge()
"""
POLITE = "### CHECK SemanticCondition\nIt is polite.\n"
ROW = {
    "kind": "condition",
    "criterion": "It is polite.",
    "reply": "It has shipped.",
    "prompt": "Where is it?",
    "tool_calls": [{"name": "track", "arguments": {"id": 7}, "result": {"status": "sent", "turn": 1}}],
}


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    name = f"shop_{tmp_path.name}"
    Path(f"{name}.py").write_text(CODE)
    Path("cueline.toml").write_text(f'target = "{name}:agent"\njudge = "{name}:judge"\nlabels = "labels.jsonl"\n')
    replies()
    checks(POLITE)


def replies(text="It has shipped.", status="sent"):
    Path("reply.json").write_text(json.dumps({"text": text, "status": status}))


def checks(text):
    Path("a.cue.md").write_text(f"# SCENARIO Order\n## [USER]\nWhere is it?\n## [AGENT]\n{text}")


def command(*arguments, code, answers=None):
    done = CliRunner().invoke(main, arguments, input=answers, catch_exceptions=False)
    assert done.exit_code == code, done.output
    return done.output


def run(*flags, code):
    return command("run", "--json=r.json", *flags, code=code)


def review(answers, *flags, code=0):
    return command("review", "r.json", *flags, code=code, answers=answers)


def saved():
    return [json.loads(each) for each in Path("labels.jsonl").read_bytes().splitlines()]


def label(*rows):
    Path("labels.jsonl").write_text("\n".join(json.dumps(ROW | row) for row in rows))


def first_run():
    return json.loads(Path("r.json").read_bytes())["scenarios"][0]["runs"][0]


@pytest.mark.parametrize(("prefix", "answer", "code"), [("", "y", 0), ("", "n", 1), ("Not ", "y", 1), ("Not ", "n", 0)])
def test_a_label_settles_the_claim_without_opening_the_judge(prefix, answer, code):
    checks(POLITE.replace("Semantic", f"{prefix}Semantic"))
    run("--runs=2", code=3)
    assert first_run()["turns"][0]["checks"][0]["questions"][0].keys() <= {"outcome", "guess", "reason"}
    shown = review(answer)
    assert "1 of 1" in shown
    assert "unsure, leans to yes: hard to say" in shown
    assert ("applies 'Not' afterwards" in shown) == bool(prefix)
    assert saved() == [ROW | {"label": answer == "y"}]
    assert "Nothing to review" in review("y")
    Path("opened").unlink()
    assert "1 label used" in run("--html=r.html", "--markdown=r.txt", code=code)
    assert not Path("opened").exists()
    assert first_run()["judging"] == {"labelled": 1}
    assert "the label at labels.jsonl:1" in first_run()["turns"][0]["checks"][0]["reason"]
    assert all("1 label used" in Path(file).read_text(encoding="utf-8") for file in ("r.html", "r.txt"))


@pytest.mark.parametrize(
    "other", [{"reply": "It has shipped!"}, {"prompt": ""}, {"kind": "similar"}, {"criterion": "x"}, {"tool_calls": []}]
)
def test_a_label_for_another_question_is_not_used(other):
    label(other | {"label": True})
    run(code=3)


def test_each_line_is_a_question_and_all_adds_the_decided_ones():
    checks("### CHECK SemanticCondition\n- It is easy.\n- 1. It is first.\n- It is short.\n- It is kind.\n")
    run("--unsure=guess", code=0)
    assert "Saved 1 label in labels.jsonl. 2 left." in review("y\ns\nq\ny\n")
    assert "'yy' is not an answer" in review("y\nyy\nn\n", code=2)
    review("n\ny\n", "--all")
    assert [(row["criterion"], row["label"]) for row in saved()] == [
        ("- 1. It is first.", True),
        ("It is short.", True),
        ("It is easy.", False),
        ("It is kind.", True),
    ]
    assert "4 labels used" in run(code=1)


@pytest.mark.parametrize("file", ["labels.jsonl", "new/labels.csv", "labels.tsv"])
def test_fields_and_tool_results_are_labelled_and_calibrate_takes_the_file(file):
    replies('{"note": "=1+1, \\"José\\"\\r\\nsecond line "}')
    field = '### CHECK JsonCheck\n{"note": ["SemanticSimilar", "Two."]}\n'
    checks(f"{field}## [USER]\nAnd now?\n## [AGENT]\n### CHECK Grounded\n")
    flags = ("--keep-going", f"--labels={file}")
    run(*flags, code=3)
    shown = review("y\ny\n", flags[1])
    assert "field:" in shown
    assert shown.count("track(") == 3
    assert "2 labels used" in run(*flags, code=0)
    CliRunner().invoke(main, ["calibrate", file, "--json=c.json"], catch_exceptions=False)
    assert [case["outcome"] for case in json.loads(Path("c.json").read_bytes())["cases"]] == ["unsure"] * 2
    assert file.endswith("jsonl") or '" =1+1' in Path(file).read_text(encoding="utf-8")
    replies('{"note": "=1+1, \\"José\\"\\r\\nsecond line "}', status="lost")
    run(*flags, code=3)


def test_a_table_of_the_users_own_keeps_its_rows_and_gains_columns():
    Path("own.csv").write_text("Label;Reply;Criterion;Who\nno;Go away, now;It is polite.;Ada")
    run(code=3)
    review("y", "--labels=own.csv")
    assert Path("own.csv").read_text(encoding="utf-8-sig").splitlines()[:2] == [
        '"Label";"Reply";"Criterion";"Who";"kind";"prompt";"tool_calls"',
        '"no";"Go away, now";"It is polite.";"Ada";"";"";""',
    ]
    run("--labels=own.csv", code=0)


def test_a_label_is_added_after_a_last_line_with_no_end():
    label({"reply": "Other.", "label": False})
    run(code=3)
    review("y")
    assert [row["label"] for row in saved()] == [False, True]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"label": "maybe"}, "the label is 'maybe'"),
        ({"label": False}, "line 1 gives the same question the opposite label"),
        ({"label": False, "criterion": "One.\nTwo."}, "this label does not say which line"),
    ],
)
def test_a_broken_file_is_an_error_with_its_line(second, message):
    run(code=3)
    label({"label": True}, second)
    assert f"labels.jsonl:2: {message}" in review("y", code=2)
    assert f"labels.jsonl:2: {message}" in run(code=2)


def test_the_path_starts_at_the_config_and_a_scenario_cannot_set_it(monkeypatch):
    run(code=3)
    Path("sub").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir("sub")
        command("review", "../r.json", code=0, answers="y")
    assert len(saved()) == 1
    Path("a.cue.md").write_text("---\nlabels: labels.jsonl\n---\n" + Path("a.cue.md").read_text())
    assert "'labels'" in run(code=2)


def test_a_masked_secret_is_never_labelled(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "sk-review-0123456789")
    replies("Use sk-review-0123456789.")
    run("--record=recordings", code=3)
    assert "a secret is masked" in review("y")
    assert not Path("labels.jsonl").exists()
    label({"reply": "Use [secret].", "label": True})
    run(code=3)
    run("--replay=recordings", code=3)


def test_a_reply_cannot_act_on_the_terminal_and_is_labelled_exactly():
    replies("\x1b[2Jgone\n::error::x\u2028\x00")
    run(code=3)
    shown = review("y")
    assert "\\x1b[2Jgone" in shown
    assert not any(each.strip().startswith("::") for each in shown.splitlines())
    run(code=0)


def test_a_label_wins_over_a_recorded_verdict():
    run("--record=recordings", code=3)
    review("n")
    run("--replay=recordings", code=1)
    run("--record-missing=recordings", code=1)


@pytest.mark.parametrize(("row", "code"), [({"label": False}, 1), ({"label": True, "reply": "Other."}, 3)])
def test_resume_plays_again_only_what_a_new_label_concerns(row, code):
    journal = Path("journal/journal.jsonl")
    journal.parent.mkdir()
    journal.touch()
    Path("kept").hardlink_to(journal)
    run("--resume=journal", code=3)
    Path("kept").rename(journal)
    label(row)
    Path("opened").unlink()
    run("--resume=journal", code=code)
    # A run that was played again would have asked the judge, or used the label.
    assert not Path("opened").exists()


def test_results_without_questions_are_reviewed_as_far_as_they_allow():
    replies('{"note": "Hi"}')
    field = '### CHECK JsonCheck\n{"note": ["SemanticSimilar", "Hello"]}\n'
    checks(f"### CHECK Not SemanticCondition\nIt is rude.\nIt is long.\n### CHECK Grounded\n{field}")
    run(code=3)
    results = json.loads(Path("r.json").read_bytes())
    for check in results["scenarios"][0]["runs"][0]["turns"][0]["checks"]:
        del check["questions"]
    Path("r.json").write_text(json.dumps(results))
    assert "a.cue.md:9 cannot be labelled" in review("n\nn\ny\n")
    run(code=3)
    assert [check["outcome"] for check in first_run()["turns"][0]["checks"]] == ["passed", "passed", "unsure"]


def test_python_assertions_use_labels():
    label({"label": False, "tool_calls": []})
    with pytest.raises(cueline.CheckFailed, match=r"labels\.jsonl:1"):
        cueline.assert_satisfies("It has shipped.", "It is polite.", prompt="Where is it?")


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_ctrl_c_keeps_the_labels_given_so_far():
    checks(f"{POLITE}It is short.\n")
    run(code=3)
    arguments = [sys.executable, "-m", "cueline", "review", "r.json"]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print("y", file=process.stdin, flush=True)
        next(each for each in process.stdout if each.startswith("2 of 2"))
        assert len(saved()) == 1
        process.send_signal(signal.SIGINT)
        assert "Saved 1 label" in process.stdout.read()
    assert process.returncode == 3


def test_a_condition_of_a_simulated_user_can_be_labelled():
    until = "until: [SemanticCondition, It is polite.]"
    Path("a.cue.md").write_text(f"## [SIMULATE]\nsay: Where is it?\n{until}\n### CHECK NotEmpty\n")
    run(code=3)
    review("y")
    assert saved() == [ROW | {"label": True}]
    run(code=0)
