from cueline.model.messages import Reply, ToolCall
from cueline.model.results import Repeats
from cueline.reports.terminal.failures import explain
from tests.reports.samples import check, result, run, turn


def test_shows_the_conversation_each_unmet_check_and_the_turns_not_run():
    reply = Reply("hi\nthere", tool_calls=[ToolCall("find", {"id": 1}, result=None)])
    always = check("unsure", name="SemanticCondition", line=2, detail="It is kind.", reason="0.5", file="cueline.toml")
    played = run(
        turn("Hello", check("passed"), said="Hi"),
        turn(reply, check(), check("passed", name="NotEmpty"), always, written="Ten."),
        turn(None, check("skipped"), said="Bye", line=20),
    )
    assert explain(result(played)).split("\n") == [
        "FAILED a/b.cue.md:1: Price",
        "  user:     Hi",
        "  agent:    Hello",
        "  user:     How much?",
        '  calls:    find({"id": 1}) -> null',
        "  agent:    hi",
        "            there",
        "  written:  Ten.",
        "  failed:   a/b.cue.md:9: ContainsAll",
        "    check:  price",
        "    reason: 'price' is missing",
        "  unsure:   cueline.toml:2: SemanticCondition",
        "    check:  It is kind.",
        "    reason: 0.5",
        "  not run:  a/b.cue.md:20: Bye",
    ]


def test_an_error_has_its_place_and_traceback():
    text = explain(result(run(turn(None, error="ValueError: no stock", traceback='  File "app.py", line 2\n'))))
    assert "a/b.cue.md:3: ValueError: no stock" in text
    assert 'File "app.py", line 2' in text


def test_repeats_show_one_example_of_each_kind_of_failure():
    turns = [
        turn("fine", check("passed")),
        turn("first wrong", check()),
        turn("second wrong", check(reason="another reason")),
        turn(None, check("skipped"), error="KeyError: 1"),
        turn(None, check("skipped"), error="OSError: 2"),
    ]
    text = explain(
        result(*(run(each, number=number) for number, each in enumerate(turns, 1)), repeats=Repeats(1, 5, 5, (0, 1)))
    )
    for expected in ("1/5 passed", "Run 2, and 1 more like it:", "first wrong", "KeyError", "OSError"):
        assert expected in text
    assert "second wrong" not in text


def test_control_characters_are_spelled_out():
    text = explain(result(run(turn("\x1b[2J\x00\r\x9b\u202e[red]", check(reason="\x07"))), name="a\nb"))
    assert r"\x1b[2J\x00\r\x9b\u202e[red]" in text
    assert all(each.isprintable() for each in text.split("\n"))
    assert text.startswith("FAILED a/b.cue.md:1: a\\nb\n")


def test_a_runaway_reply_is_clipped():
    text = explain(result(run(turn("x" * 100_000, check()))))
    assert "100,000 characters" in text
    assert len(text) < 5000
