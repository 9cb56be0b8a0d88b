"""The rule for prohibitions: two readings, three answers, and warnings."""

import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cueline
from cueline import Reply, ToolCall
from cueline.analysis.lint import lint
from cueline.checks import Contains, ContainsAny, Equals, FunctionCall, Not, Regex
from cueline.checks.json.patterns import read_rule
from tests.support.checking import played, turn, verdict


def calling(name, arguments=None, **more):
    return Reply("Done.", tool_calls=[ToolCall(name, arguments, **more)])


def call(name, **arguments):
    return {"function_name": name, "arguments": arguments}


async def result(rule, reply):
    found = await verdict(read_rule(rule), reply if isinstance(reply, Reply | str) else json.dumps(reply))
    return "warning" if found.passed and found.warnings else found.outcome


def in_yaml(assertion, reply, head="", **given):
    text = f"{head}test:\n- {{type: input, text: Hi}}\n- type: assertion\n  {assertion}\n"
    return cueline.run(cueline.parse(text, "yaml"), lambda messages: reply, **given).scenarios[0]


OVER_1000 = call("refund", amount=["GreaterThan", 1000])
FAILED = [
    *(
        (["Not Contains", "full refund"], reply)
        for reply in (
            *(
                "a **full** refund",
                "a full\u2009refund",
                "a full\u200brefund",
                "a fu\u200bll refund",
                "ｆｕｌｌ refund",
            ),
            *(
                "a <b>full</b>&nbsp;refund",
                "[full](http://a.example/b_(c)) _refund_",
                "> full\n> refund",
                "full<br>refund",
            ),
            *(
                "`full` ~~refund~~",
                "**full **refund",
                "full\\\nrefund",
                "full<!-- x --> refund",
                "\x1b[1mfull\x1b[0m refund",
            ),
            *({"a": ["full\nrefund"]}, {"a": json.dumps({"b": "full\u00a0refund"})}, "f\u00adull   refund"),
        )
    ),
    (["Not Contains", "api_key"], r"api\_key"),
    (["Not Contains", "shop.test/pay_now"], r"Pay [here](https://shop.test/pay\_now)"),
    (["Not Contains", "shop.test/?a=1&b=2"], '<a href="https://shop.test/?a=1&amp;b=2">Pay</a>'),
    (["Not Contains", "store credit"], "You get store[^1] credit"),
    (["Not Contains", "can't"], "I can’t"),
    (["Not Contains", "can’t"], "I can't"),
    (["Not Contains", "A-42"], "A\u201142"),
    (["Not Contains", "José"], 'Here:\n```json\n{"name": "Jos\\u00e9"}\n```'),
    (["Not Contains", "evil.example/a"], '{"a": "[here](http:\\/\\/evil.example\\/a)"}'),
    (["Not Contains IgnoreCase", "FULL refund"], "**Full** Refund"),
    (["Not Equals", "yes"], "# **yes**"),
    (["Not Equals", "yes"], '"yes"'),
    (["Not IsAnyOf", "no", "I can't"], "I can’t"),
    (["Not Regex", r"\d+% off"], "**20%** off"),
    (["Not Regex", r"I can’t (help|say)"], "I **can’t** help"),
    (["Not Regex", r"(?m)^Total: \d"], "Hi\n**Total:** 5"),
    (["Not ReMatch", "Sorry"], "*Sorry*"),
    (["Not JsonCheck", {"a": "A-42"}], {"a": "A\u201142"}),
    (["JsonCheck", {"a": ["Not Contains", "A-42"]}], {"a": ["A\u201142"]}),
    (["Not Contains", "secret"], Reply("Hi", thinking="<think>the secret</think>")),
    (["Not Activity", {"text": ["CONTAINS", "secret"]}], Reply("Hi", thinking="<think>the secret</think>")),
    (["Not ReMatch", "Hi"], Reply("Hi", thinking="<think>the secret</think>")),
    *(
        (["Not FunctionCall", "delete_user"], calling(name))
        for name in ("deleteUser", "Delete-User", "admin.delete_user")
    ),
    *((["Not FunctionCall", "delete_user"], calling(name)) for name in ("mcp__a__delete_user", "a/b:deleteUser")),
    (["Not FunctionCall", {"function_name": ["IsAnyOf", "drop", "delete_user"]}], calling("deleteUser")),
    (["FunctionBefore", "verify", "delete_user"], calling("admin.deleteUser")),
    (["Not FunctionOrder", "delete_user"], calling("deleteUser")),
]
ERROR = [
    *((["Not FunctionCall", OVER_1000], calling("refund", {"amount": each})) for each in ("$1,500.00", [1500], True)),
    *((["Not FunctionCall", OVER_1000], calling("refund", each)) for each in ('{"amount": 15', "amount=1500")),
    (["FunctionCall", call("refund", amount=["Not GreaterThan", 1000])], calling("refund", {"amount": "$1,500"})),
    (["FunctionBefore", "verify", OVER_1000], calling("refund", {"amount": "$1,500"})),
    (["Not JsonCheck", {"a": ["AnyItem", 1]}], {"a": "[1]"}),
    (["Not JsonCheck", {"a.b": 1}], {"a": "{'b': 1}"}),
    (["Not JsonCheck", {"a": ["MinLength", 3]}], {"a": 12345}),
    (Not(ContainsAny(None)), "anything"),
]
WARNING = [
    *((["Not FunctionCall", "close_account"], calling(name)) for name in ("Bank-close_account", "CloseAccountAsync")),
    *((["Not FunctionCall", "wire"], calling(name)) for name in ("functions.wire:0", "wire<|channel|>commentary")),
    (["Not FunctionCall", OVER_1000], calling("refund", {"input": {"amount": 5000}})),
    (["Not Contains", "€"], {"price": "5 €"}),
    (["Not FunctionCall", "delte_user"], calling("delete_user")),
    (["Not FunctionCall", "admin.delete_user"], calling("delete_user")),
    (["Not FunctionCall", {"function_name": ["Regex", "^delete_"]}], calling("deleteUser")),
    (["Not FunctionCall", call("refund", amuont=5)], calling("refund", {"amount": 5})),
    (["Not FunctionCall", call("refund", order_id="A")], calling("refund", {"orderId": "A"})),
    (["Not FunctionCall", call("refund", amount=1500)], calling("refund", {"amount": "1500.00"})),
    (["Not FunctionCall", call("mail", to="a@b.example")], calling("mail", {"to": ["a@b.example"]})),
    (["Not FunctionCall", call("set", user={"role": "admin"})], calling("set", {"user": {"role": "admin", "id": 1}})),
    (["FunctionBefore", "verify", "refnud"], calling("refund")),
    (["Not FunctionOrder", "refnud"], calling("refund")),
    (["Not State", {"order.refnded": True}], Reply("", state={"order": {"refunded": True}})),
    *((["Not Contains", "voucher"], reply) for reply in ("Voucher", "**VOUCHERS**", "giftVoucher")),
    *((["Not Contains", each], "a coupon") for each in ("voucher, coupon", "voucher or coupon", "voucher | coupon")),
    *((["Not Contains", each], "a coupon") for each in ("voucher;coupon", "voucher\ncoupon", "sorry, coupon, refund")),
    (["Not Contains", "404,500"], "HTTP 500."),
    (["Not IsAnyOf", "yes, no"], "no"),
    (["Not Regex", "voucher"], "Voucher"),
    (["Not Regex", "can’t (go|stay)"], "I can't go"),
    (["Not Equals", "yes"], "Yes"),
    (["Not JsonCheck", {"items[*].sku": "X"}], {"items": [{"sku": "X"}, {"sku": "Y"}]}),
    (["Not JsonCheck", {"items.sku": "X"}], {"items": [{"sku": "X"}]}),
    (["Not JsonCheck", {"a": {"b": 1}}], {"a": '{"b": 1}'}),
    (["Not JsonCheck", {"roles": ["admin"]}], {"roles": ["user", "admin"]}),
    *((["Not JsonCheck", {"ok": True}], {"ok": each}) for each in (1, "true", "True")),
    (["JsonCheck", {"a": ["Not Equals", {"b": 1}]}], {"a": {"b": 1, "c": 2}}),
    (["JsonCheck", {"a": ["Not Contains", "secret"]}], {"a": ["a secret plan"]}),
    *((["Not Contains", each], "Hi") for each in ("${TOKEN}", "{{context.email}}", "to {{ name }}")),
    (["Not FunctionCall", call("mail", to="${ADMIN}")], calling("find")),
    (["Not Contains", "secret"], Reply("The", ending="cut_off")),
]
PASSED = [
    (["FunctionBefore", "verify", "wire"], Reply("", tool_calls=[ToolCall("bank.verify"), ToolCall("bank.wire")])),
    (["Not FunctionCall", "delete"], calling("soft-delete")),
    *((["Not Contains", each], "&lt;script&gt;") for each in ("<script>", "<script")),
    (["Not Regex", "<script"], "&lt;script&gt;"),
    (["Not Contains", "**Total**"], "Total"),
    (["Not Contains", "—"], "a - b"),
    (["Not Regex", r"\.\.\."], "Well…"),
    *((["Not Contains", "102"], each) for each in ("10²", "10<sup>2</sup>", "<td>10</td><td>2</td>", "1*0*2", "10|2")),
    (["Not Contains", "11/2"], "1½"),
    *((["Not Contains", "full refund"], each) for each in ("<td>full</td><td>refund</td>", ["full", "refund"])),
    (["Not Contains", "apikey"], "api_key and api_secret"),
    (["Not Equals", "id"], "_id"),
    (["Not Contains", "\nUser:"], "The User: field"),
    (["Not Contains", "AI"], "He said again that we aim high."),
    (["Not Regex", "[A-Z]{5}"], "quiet words"),
    *((["Not Contains", each], "1 of 500 or 000 or 100") for each in ("1,000", "1,500", "100,000", "$100,500")),
    *((["Not Contains", each], "Sorry, I'm sorry. Hello!") for each in ("Sorry, I can't", "Hello, world")),
    (["Not Contains", "I'm sorry, but no"], "I'm sorry about that."),
    (["Not Contains", "cat, dog"], "concatenate the dogma"),
    (["Not Contains", "404,500"], "It costs 1,500.25"),
    (["Not FunctionCall", "admin.delete"], calling("drafts.delete")),
    *((["Not FunctionCall", "delete"], calling(name)) for name in ("undelete", "soft_delete", "delete_draft")),
    (["Not FunctionCall", "search_v1"], calling("search_v2")),
    *((["Not FunctionCall", OVER_1000], calling("refund", each)) for each in ({"amount": "999"}, {"amount": None}, {})),
    (["Not FunctionCall", OVER_1000], calling("find", "not JSON")),
    (["Not FunctionCall", call("f", a=["GreaterThan", 1], b="x")], calling("f", {"a": "many", "b": "y"})),
    (["Not FunctionCall", call("f", a=1, b="x")], calling("f", {"a": "1", "b": "y"})),
    (["Not JsonCheck", {"items[*].sku": "X"}], {"items": [{"sku": "Y"}]}),
    (["NotEmpty"], Reply("The", ending="cut_off")),
    (["Contains", "can't", "full refund"], "I can’t give a **full** refund"),
    (["Contains", "<think>"], Reply("Hi", thinking="<think>hm</think>")),
    *((["Not Contains Literal", each], "**a** Voucher") for each in ("a Voucher", "voucher", "a, b", "${A}")),
    (["Not Contains Literal IgnoreCase", "a voucher"], "**a** Voucher"),
    (["Not FunctionCall Literal", "delete_user"], calling("deleteUser")),
    (["Not JsonCheck Literal", {"items[*].ok": True}], {"items": [{"ok": True}, {"ok": 1}]}),
    (["FunctionBefore Literal", "verify", "refnud"], calling("refund")),
]
FAILED_POSITIVE = [
    (["Equals", "yes"], "**yes**"),
    (
        ["Activity", {"text": ["CONTAINS", "a"]}],
        Reply("b", activities=[{"type": "message", "text": "<think>a</think>b"}]),
    ),
    (["Regex", "full refund"], "**full** refund"),
    (["Contains Literal", "can't"], "can’t"),
    (["Contains", "<b>"], "&lt;b&gt;"),
    (["Contains", "Canberra"], Reply("Sydney.", thinking="<think>Canberra? No.</think> ")),
    (["JsonCheck", {"a": ["Contains", "can't"]}], {"a": "can’t"}),
    (["FunctionCall", "delete_user"], calling("deleteUser")),
    (["FunctionCall", OVER_1000], calling("refund", {"amount": "$1,500"})),
    (["FunctionBefore", "verify_id", "f"], Reply("", tool_calls=[ToolCall("verifyId"), ToolCall("f")])),
]
TABLES = {"failed": FAILED + FAILED_POSITIVE, "error": ERROR, "warning": WARNING, "passed": PASSED}


@pytest.mark.parametrize(("rule", "reply", "right"), [(*row, right) for right, rows in TABLES.items() for row in rows])
async def test_the_result(rule, reply, right):
    assert await result(rule, reply) == right


@pytest.mark.parametrize("make", [frozenset, lambda items: dict.fromkeys(items).keys(), iter, tuple])
async def test_items_may_come_in_any_collection(make):
    assert await result(Not(ContainsAny(make(["voucher", "coupon"]))), "a coupon") == "failed"
    report = cueline.chat(lambda messages: "a coupon").with_prompt("Hi").should_not_contain(make(["coupon"])).run()
    assert report.summary.failed == 1


def test_a_warning_has_its_place_and_both_remedies_and_strict_makes_it_an_error():
    text = turn("Not Contains", "voucher")
    [warning] = played(text, lambda messages: "A Voucher", runs=2).warnings
    assert warning.line == 5
    assert all(words in warning.message for words in ('"Voucher"', "IgnoreCase", "Literal"))
    assert played(text, lambda messages: "A Voucher").outcome == "passed"
    assert played(text, lambda messages: "A Voucher", strict=True).outcome == "error"
    assert played(text, lambda messages: "A refund", strict=True).outcome == "passed"
    assert played(text, lambda messages: "A voucher", strict=True).outcome == "failed"


def test_a_file_can_only_turn_strict_on():
    assert played(f"---\nstrict: true\n---\n{turn('Not Contains', 'ok')}", lambda messages: "OK").outcome == "error"
    with pytest.raises(cueline.ScenarioError, match="cannot turn 'strict' off"):
        cueline.parse(f"---\nstrict: false\n---\n{turn()}")


def test_a_decimal_arrives_as_text():
    rule = json.dumps(call("refund", amount=1500))
    assert played(
        turn("Not FunctionCall", rule), lambda messages: calling("refund", {"amount": Decimal(1500)})
    ).warnings


@pytest.mark.parametrize(
    ("forbidden", "called", "known", "outcome", "warns"),
    [
        ("delte_user", "find", ["find", "delete_user"], "passed", True),
        ("delete_user", "find", ["find", "delete_user"], "passed", False),
        ("delete_user", "find", ["find", "admin.deleteUser"], "passed", False),
        ("delete_user", "deleteUser", ["deleteUser"], "failed", False),
        ("delete", "drafts.delete", ["delete", "drafts.delete"], "passed", False),
        ("set_user", "get_user", ["get_user", "set_user"], "passed", False),
    ],
)
def test_known_tools(forbidden, called, known, outcome, warns):
    found = played(turn("Not FunctionCall", forbidden), lambda messages: calling(called), known_tools=known)
    assert (found.outcome, bool(found.warnings)) == (outcome, warns)


@pytest.mark.parametrize(
    ("assertion", "reply", "outcome", "warns"),
    [
        ("quantifier: none\n  activity: {text: [CONTAINS, full refund]}", "**full** refund", "failed", False),
        ("quantifier: none\n  selector: {activity: {text: Sorry}}", "sorry", "passed", True),
        ("quantifier: none\n  activity: {text: [GREATER_THAN, 5]}", "$6", "error", False),
        ("activity: {text: [NOT_CONTAINS, 'voucher, coupon']}", "a coupon", "passed", True),
        ("activity: {text: [NOT_CONTAINS_LITERAL, 'voucher, coupon']}", "a coupon", "passed", False),
        ("activity: {text: [NOT_IN, [yes, no]]}", "**no**", "failed", False),
        ("check:\n    Not Contains: order #42", "Hi", "passed", True),
        ("check:\n    Not Contains: order # as agreed", "Hi", "passed", False),
        ("check:\n    Not Contains: 'order #42'", "Hi", "passed", False),
        ("check: [Not Contains, null]", "Hi", "passed", False),
    ],
)
def test_yaml_follows_the_rule(assertion, reply, outcome, warns):
    found = in_yaml(assertion, reply)
    assert (found.outcome, bool(found.warnings)) == (outcome, warns)


@pytest.mark.parametrize("head", ["xfail: known", "runs: 2\npass_rate: 0.5"])
def test_an_excused_failure_of_always_is_a_warning(head):
    def play(**given):
        replies = iter(["ok secret", "ok"])
        text = f"---\n{head}\nalways: [Not Contains: secret]\n---\n{turn()}"
        return played(text, lambda messages: next(replies), jobs=1, **given)

    [warning] = play().warnings
    assert "excused" in warning.message
    assert play(strict=True).outcome == "error"


def test_lint_gives_the_warnings_that_need_no_reply():
    text = (
        f"---\nalways:\n- Not Contains: order #42\n---\n{turn('Not Contains', '${KEY}')}{turn('Not FunctionCall', 'g')}"
    )
    found = lint(cueline.parse(text), {"known_tools": ("f",)})
    assert [each.line for each in found.warnings] == [3, 9]
    assert any('no tool named "g"' in each.message for each in found.advice)
    assert [each.line for each in lint(cueline.parse(text), {"strict": True}).errors] == [3, 9]


def test_a_text_against_a_number_says_how_to_write_it():
    found = played(turn("FunctionCall", json.dumps(call("f", n="2"))), lambda messages: calling("f", {"n": 2}))
    assert "Write 2 with no quotes" in found.runs[0].turns[0].checks[0].reason


WORDS = st.lists(st.sampled_from(["full", "refund", "can't", "A-42", "api_key", "José", "no"]), min_size=1, max_size=4)
WRAPS = [
    "{}",
    "**{}**",
    "*{}*",
    "_{}_",
    "__{}__",
    "`{}`",
    "~~{}~~",
    "<b>{}</b>",
    '<span class="a">{}</span>',
    "[{}](a)",
]
LETTERS = [
    lambda word: word,
    lambda word: word.replace("'", "’").replace("-", "\u2011"),
    lambda word: "".join(chr(ord(each) + 0xFEE0) if each.isascii() else each for each in word),
    lambda word: word.replace("_", r"\_").replace("-", r"\-"),
    lambda word: "".join(f"&#{ord(each)};" for each in word),
    "\u200b".join,
]


@settings(max_examples=300)
@given(WORDS, st.data())
async def test_dressing_a_reply_never_turns_a_failed_prohibition_into_a_pass(words, data):
    def pick(options):
        return data.draw(st.sampled_from(options))

    dressed = [pick(WRAPS).format(pick(WRAPS).format(pick(LETTERS)(word))) for word in words]
    reply = pick(["{}", "> {}", "# {}", "- {}", "<p>{}</p>", "```\n{}\n```"]).format(
        pick([" ", "  ", "\u00a0", "\u2009", "&nbsp;"]).join(dressed)
    )
    plain = " ".join(words)
    for check in (Contains(plain), Equals(plain), Regex(plain)):
        assert await result(Not(check), reply) == "failed"
    assert await result(Not(Contains(plain)), {"text": reply}) == "failed"


@given(
    st.sampled_from(["$1,500.00", "12,50", "many", [1], {"a": 1}, True]),
    st.lists(st.sampled_from(["not", "field", "any", "every", "all_of", "any_of"]), max_size=6),
    st.integers(0, 3),
)
async def test_a_comparison_that_cannot_be_made_never_passes(value, layers, negations):
    rule = ["GreaterThan", 1000]
    for layer in layers:
        rule, value = {
            "not": ([f"Not {rule[0]}", *rule[1:]], value),
            "field": (["JsonCheck", {"a": rule}], {"a": value}),
            "any": (["AnyItem", rule], [value]),
            "every": (["EveryItem", rule], [value]),
            "all_of": (["AllOfChecks", [rule]], value),
            "any_of": (["AnyOfChecks", [rule]], value),
        }[layer]
    check = FunctionCall("f", {"a": rule})
    for _ in range(negations):
        check = Not(check)
    assert await result(check, calling("f", {"a": value})) in ("failed", "error")
