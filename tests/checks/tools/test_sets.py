from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cueline
from cueline import Reply, ToolCall
from cueline.checks import FunctionSet
from cueline.testing import ScriptedTarget

REFUND = '{"function_name": "refund", "arguments": {"id": "A", "amount": 5}}'
REJECTED = '"ignore": {"result": ["ReMatch", "Error"]}'


def refund(id="A", amount=5, **more):
    return ToolCall("refund", {"id": id, "amount": amount}, **more)


def play(body, *calls, name="FunctionSet", reply=None, **settings):
    scenarios = cueline.parse(f"## [USER]\nHi\n## [AGENT]\n### CHECK {name}\n{body}\n")
    [result] = cueline.run(scenarios, ScriptedTarget([reply or Reply("Done", tool_calls=calls)]), **settings).scenarios
    return result


def check(result):
    return result.runs[0].turns[-1].checks[0]


@pytest.mark.parametrize(
    ("body", "calls", "outcome"),
    [
        ("[]", [], "passed"),
        ("[]", [refund()], "failed"),
        ("refund, mail", [ToolCall("mail"), refund()], "passed"),
        ("refund", [refund(), refund()], "failed"),
        ("refund, refund", [refund()], "failed"),
        (REFUND, [refund()], "passed"),
        (f'["refund", {REFUND}]', [refund(), refund("B")], "passed"),
        ('{"calls": ["refund"], "among": ["refund", "cancel"]}', [ToolCall("find"), refund()], "passed"),
        ('{"calls": ["refund"], "among": ["refund", "cancel"]}', [ToolCall("cancel"), refund()], "failed"),
        ('{"calls": [], "among": "cancel_order"}', [ToolCall("shop.cancelOrder")], "failed"),
        ('{"calls": [], "among": ["Regex", "^delete_"]}', [ToolCall("delete_all")], "failed"),
        ('{"calls": [], "among": ["state", "cancel"]}', [ToolCall("state")], "failed"),
        (f'{{"calls": ["refund"], {REJECTED}}}', [refund(result="Error: no"), refund(result="ok")], "passed"),
        (f'{{"calls": ["refund"], {REJECTED}}}', [refund(result="Error: no")], "failed"),
        (f'{{"calls": [], {REJECTED}}}', [refund(result=None)], "failed"),
        (f'{{"calls": [], {REJECTED}}}', [refund()], "error"),
        (f'{{"calls": ["refund"], {REJECTED}}}', [refund()], "error"),
        (f'{{"calls": ["mail"], {REJECTED}}}', [refund()], "failed"),
        (
            '{"calls": [], "ignore": ["find", {"function_name": "list"}]}',
            [ToolCall("find"), ToolCall("list")],
            "passed",
        ),
        ('{"calls": [], "ignore": "find"}', [ToolCall("shop.find")], "failed"),
        ('[{"function_name": "refund", "result": "ok"}]', [refund()], "error"),
    ],
)
def test_outcomes(body, calls, outcome):
    assert play(body, *calls).outcome == outcome


def test_not_asks_for_any_other_calls():
    outcomes = [play("[]", *calls, name="Not FunctionSet").outcome for calls in ([], [refund()])]
    assert outcomes == ["failed", "passed"]


def test_hidden_calls_are_an_error():
    assert play("[]", reply="Done").outcome == "error"


def test_a_failure_lists_what_is_missing_and_extra_with_the_nearest_call():
    failed = check(play(f"[{REFUND}]", refund("B", 9), refund("A", 9), ToolCall("cancel", {"id": 1})))
    assert (
        """(nearest: refund was called with {"id": "A", "amount": 9}: 'arguments.amount' is 9, not 5)"""
        in failed.reason
    )
    assert failed.reason.startswith("missing refund")
    assert 'extra cancel {"id": 1}' in failed.reason
    assert [(each.expected, each.actual) for each in failed.differences] == [(5, 9)]


@pytest.mark.parametrize(
    ("body", "given", "warning"),
    [
        (
            '{"calls": [], "among": ["cancel_ordr"]}',
            {"reply": Reply("", tool_calls=[ToolCall("cancel_order")])},
            "nearly",
        ),
        ('{"calls": [], "among": ["cancle"]}', {"known_tools": ["cancel"]}, "no tool named"),
        ("[]", {"reply": Reply("I will", tool_calls=[], ending="cut_off")}, "cut off"),
    ],
)
def test_it_warns_as_a_prohibition_does(body, given, warning):
    result = play(body, **given)
    assert result.outcome == "passed"
    assert warning in result.warnings[0].message


@pytest.mark.parametrize(
    ("body", "problem"),
    [
        ('{"calls": [], "among": []}', "no call would count"),
        ('{"calls": [], "ignore": {}}', "every call"),
        ('{"calls": [], "ignore": {"arguments": {}}}', "every call"),
        ('{"calls": [], "amongst": ["a"]}', "Did you mean 'among'"),
        ('{"calls": ["find"], "among": ["refund"]}', "cannot pass"),
        ('{"calls": [], "among": "refund, cancel"}', "not the name of one tool"),
        ('{"among": ["refund"]}', 'Add "calls"'),
        ('{"calls": null}', "needs a list"),
    ],
)
def test_a_check_that_would_mislead_is_refused(body, problem):
    with pytest.raises(cueline.ScenarioError, match=problem):
        play(body)


def test_scope_takes_in_earlier_turns():
    text = '## [USER]\nA\n## [AGENT]\n## [USER]\nB\n## [AGENT]\n### CHECK FunctionSet\n{"calls": [], "scope": "%s"}\n'
    replies = [Reply("a", tool_calls=[refund()]), Reply("b", tool_calls=[])]
    passed = [
        cueline.run(cueline.parse(text % each), ScriptedTarget(replies)).passed for each in ("turn", "conversation")
    ]
    assert passed == [True, False]


@given(st.lists(st.sampled_from("abc"), max_size=4), st.lists(st.sampled_from("abcx"), max_size=5))
def test_it_is_equality_of_multisets(wanted, made):
    body = f'{{"calls": {wanted}, "among": ["a", "b", "c"]}}'.replace("'", '"')
    same = Counter(wanted) == Counter(name for name in made if name != "x")
    assert (play(body, *map(ToolCall, made)).outcome == "passed") == same


def test_python_takes_keywords():
    assert FunctionSet("refund", among=["refund"], scope="conversation").detail.endswith("in the conversation")
    with pytest.raises(ValueError, match=r"\[\] for none"):
        FunctionSet()


def test_a_users_own_check_keeps_a_name_that_became_built_in(tmp_path, monkeypatch):
    (tmp_path / "own_sets.py").write_text("def same(value, wanted):\n    return wanted == 'mine'\n")
    (tmp_path / "cueline.toml").write_text('[checks]\nFunctionSet = "own_sets.py:same"\n')
    (tmp_path / "a.cue.md").write_text("## [USER]\nHi\n## [AGENT]\n### CHECK FunctionSet\nmine\n")
    monkeypatch.chdir(tmp_path)
    assert cueline.run(cueline.load("a.cue.md"), ScriptedTarget(["Hi"])).passed


@pytest.mark.parametrize(
    ("called", "outcome", "warns"),
    [
        ("deleteUser", "failed", False),
        ("admin.delete_user", "failed", False),
        ("delete_usr", "passed", True),
        ("find", "passed", False),
    ],
)
def test_a_name_that_ignore_leaves_out_is_forbidden_in_every_spelling(called, outcome, warns):
    result = play('{"calls": [], "ignore": {"function_name": ["Not IsAnyOf", "pay", "delete_user"]}}', ToolCall(called))
    assert (result.outcome, bool(result.warnings)) == (outcome, warns)


@pytest.mark.parametrize("nots", range(4))
def test_a_name_with_one_of_two_words_meets_neither_the_rule_nor_its_negations(nots):
    rule = f'["{"Not " * nots}Contains", "find", "order"]'
    assert play(f'{{"function_name": {rule}}}', ToolCall("find_user"), name="FunctionCall").outcome == "failed"
    holding = ToolCall("cancel" if nots % 2 else "find_order")
    assert play(f'{{"function_name": {rule}}}', holding, name="FunctionCall").outcome == "passed"
