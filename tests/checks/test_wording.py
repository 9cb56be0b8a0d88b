"""What a user reads of a check: its detail, the reason for its verdict, and why it is refused."""

from dataclasses import dataclass

import pytest

from cueline import Reply, ToolCall
from cueline.checks import (
    Activity,
    AllOfChecks,
    AnyItem,
    AnyOfChecks,
    Contains,
    Equals,
    EveryItem,
    FunctionBefore,
    FunctionCall,
    FunctionOrder,
    GreaterThan,
    Grounded,
    JsonCheck,
    JsonSchema,
    Latency,
    Length,
    Not,
    SemanticCondition,
    State,
    Tokens,
)
from cueline.checks.activity.assertions import Assertion, InvokeResponse
from cueline.checks.activity.patterns import read_pattern
from cueline.checks.activity.selection import Quantified, Selector
from cueline.checks.json.patterns import read_rule
from cueline.checks.json.schemas import JsonType
from cueline.checks.tools.calls import ExpectedCall, FunctionCalls
from tests.support.checking import verdict
from tests.support.tool_calls import calling


@dataclass
class Order:
    id: int


def called(*calls):
    return Reply("", tool_calls=[ToolCall(name, arguments, result=result) for name, arguments, result in calls])


def sent(*activities):
    return Reply(None, activities=list(activities))


def assertion(pattern, quantifier="all", selector=None, index=None):
    return Assertion(
        Quantified(pattern and read_pattern(pattern), Selector(selector and read_pattern(selector), index), quantifier)
    )


A, B = {"type": "message", "text": "a"}, {"type": "message", "text": "b"}
F_OF_1 = {"function_name": "f", "arguments": {"n": 1}}


@pytest.mark.parametrize(
    ("check", "detail"),
    [
        (JsonCheck({"a": 1}), '{"a": 1}'),
        (State({"a": 1}), '{"a": 1}'),
        (Activity({"text": "a"}), '{"text": "a"}'),
        (InvokeResponse({"status": 200}), '{"status": 200}'),
        (JsonSchema({"type": "object"}), '{"type": "object"}'),
        (JsonType({"type": "object"}), '{"type": "object"}'),
        (JsonType(Order), "Order"),
        (JsonType(list[Order]), "list[Order]"),
        (Grounded(), ""),
        (AnyOfChecks(Contains("a"), Length(2)), "ContainsAll(a), Length(2)"),
        (FunctionCall("f"), "f"),
        (FunctionCall(["Regex", "^f"]), 'a tool named ["Regex", "^f"]'),
        (FunctionCall("f", {"n": 1}, exact=True, result=2), 'f exactly {"n": 1} returning 2'),
        (FunctionCall("f", scope="conversation"), "f in the conversation"),
        (FunctionCalls([ExpectedCall("f"), ExpectedCall("g")]), "f, g"),
        (FunctionOrder("f", "g"), "f, g"),
        (FunctionOrder("f", "g", exact=True, scope="conversation"), "exactly f, g in the conversation"),
        (FunctionBefore("f", "g"), "f before g"),
        (assertion({"text": "a"}), 'all: {"text": "a"}'),
        (assertion(None, "one", {"type": "message"}, -1), 'one of {"type": "message"} at index -1'),
    ],
)
def test_the_detail_says_all_that_is_checked(check, detail):
    assert check.detail == detail


PASSES = [
    (Equals("a"), "a", 'the reply is "a"'),
    (JsonSchema({"type": "object"}), "{}", "the reply fits the schema"),
    (JsonType({"type": "object"}), "{}", "the reply fits the schema"),
    (JsonType(Order, lambda order: True), '{"id": 1}', 'the validator accepted the reply ({"id": 1})'),
    (FunctionCall("f"), called(("f", {"n": 1}, 2)), 'f was called with {"n": 1}'),
    (FunctionCall("f", result=2), called(("f", {"n": 1}, 2)), 'f was called with {"n": 1} and returned 2'),
    (FunctionBefore("f", "g"), calling("f g"), "g came only after f"),
    (FunctionBefore("f", "g"), calling("f"), "g was not called"),
    (assertion(None, "any", {"text": "b"}), sent(A, B), "#1 is there"),
    (assertion({"text": "c"}, "none"), sent(A), "none matches"),
    (assertion({"text": "c"}, "none"), sent(), "there is nothing to match"),
    (assertion({"locale": None}), sent(A), "#0: 'locale' is missing"),
]
FAILURES = [
    (Contains("a"), Reply(None), "the reply has no text"),
    (JsonCheck({"a": Contains("x")}), '{"a": null}', "'a' is null"),
    (JsonCheck({"a": Length(1)}), '{"a": 5}', "'a' is 5, which has no length"),
    (JsonCheck({"a": {"b": 1}}), '{"a": 5}', "'a' is 5, not an object"),
    (JsonCheck({"a[0]": 1}), '{"a": 5}', "'a' is 5, not a list"),
    (JsonCheck({"a": [1, 2]}), '{"a": [1]}', "'a' is [1], not a list of 2"),
    (State({"a": 1}), Reply("", state={"a": 2}), "'state.a' is 2, not 1"),
    (AnyItem(1), "[]", "the reply is an empty list"),
    (AnyItem(1), "5", "the reply is 5, not a list"),
    (EveryItem(1), "5", "the reply is 5, not a list"),
    (Latency(1), Reply("", latency=1.0001), "the reply took 1.0001 s, over the limit of 1 s"),
    (Latency(1), Reply("", latency=1.23456), "the reply took 1.235 s, over the limit of 1 s"),
    (JsonSchema({"type": "object"}), '"five"', "the reply: \"five\" is not of type 'object'"),
    (JsonSchema({"required": ["a"]}), "{}", "the reply: 'a' is a required property"),
    (JsonType(Order), "[]", "the reply: Expected `object`, got `array`"),
    (JsonType(list[Order]), '[{"id": 1}, {"id": "2"}]', "'[1].id': Expected `int`, got `str`"),
    (JsonType(dict[str, int]), '{"a": "2"}', "'*': Expected `int`, got `str`"),
    (FunctionCall("f"), calling(""), "f was not called: no tool was called"),
    (FunctionCall("f"), calling("g h"), "f was not called: the calls were g, h"),
    (FunctionCall("f", match_strategy="exact_single_call"), calling("f f"), "f was called 2 times, not once"),
    (
        FunctionCall("f", exact=True),
        called(("f", {"n": 1}, 2)),
        'f was called with {"n": 1}: it has the extra argument(s) "n"',
    ),
    (FunctionCall("f", exact=True), called(("f", "{", 2)), 'f was called with "{": the arguments are not an object'),
    (FunctionCall("f", result=1), called(("f", {}, 2)), "f was called with {}: 'result' is 2, not 1"),
    (FunctionCalls([ExpectedCall("f"), ExpectedCall("g")]), calling("h"), "no call matches f, g: the calls were h"),
    (FunctionOrder("f", exact=True), calling("f g"), "expected exactly f, but the calls were f, g"),
    (FunctionOrder("f", "g"), calling("g"), "f was not called: the calls were g"),
    (
        FunctionOrder([F_OF_1]),
        called(("f", {"n": 2}, 0)),
        """f {"n": 1} was not called: the calls were f; f was called with {"n": 2}: 'arguments.n' is 2, not 1""",
    ),
    (
        FunctionOrder("g", F_OF_1),
        called(("f", {"n": 3}, 0), ("f", {"n": 4}, 0), ("g", {}, 0), ("f", {"n": 2}, 0)),
        'f {"n": 1} was not called after g: the calls were f, f, g, f; '
        """f was called with {"n": 2}: 'arguments.n' is 2, not 1""",
    ),
    (Activity({"text": "a"}), sent(), "the agent sent no activity"),
    (Activity({"text": "a"}), sent(B), """#0: 'text' is "b", not "a". Received: #0 message "b\""""),
    (
        Activity({"locale": "en"}),
        sent({"type": "event", "name": "n", "attachments": [1], "value": 2}),
        """#0: 'locale' is missing, expected "en". Received: #0 event "n" [1] 2""",
    ),
    (
        Activity({"value": ["IN", 1, 2]}),
        sent({"type": "event"}),
        "#0: 'value' is missing, expected IN [1, 2]. Received: #0 event",
    ),
    (
        Activity({"value": {"a": 1}}),
        sent({"type": "event", "value": 5}),
        "#0: 'value' is 5, not an object. Received: #0 event 5",
    ),
    (Activity({"value": [1]}), sent({"type": "event", "value": 5}), "#0: 'value' is 5, not [1]. Received: #0 event 5"),
    (assertion({"text": "a"}), sent(), "the agent sent no activity"),
    (assertion(None, "any", {"text": "b"}), sent(A), 'the selector picks none of the 1. Received: #0 message "a"'),
    (
        assertion(None, "one"),
        sent(A, B),
        'exactly one should match, but found 2: #0 is there; #1 is there. Received: #0 message "a", #1 message "b"',
    ),
    (
        assertion(None, "none", {"text": "a"}),
        sent(A),
        'none should match, but found 1: #0 is there. Received: #0 message "a"',
    ),
    (
        InvokeResponse({"status": 200}),
        Reply(None, response={"status": 500, "body": {"a": 1}}),
        """'status' is 500, not 200. Received: HTTP 500 {"a": 1}""",
    ),
]


@pytest.mark.parametrize(
    ("check", "reply", "reason", "outcome"),
    [(*row, "passed") for row in PASSES] + [(*row, "failed") for row in FAILURES],
)
async def test_the_reason_says_what_was_found(check, reply, reason, outcome):
    found = await verdict(check, reply)
    assert (found.outcome, found.reason) == (outcome, reason)


@pytest.mark.parametrize(("count", "end"), [(5, "'[4]': 0 is not of type 'string'"), (6, "; and 1 more")])
async def test_only_five_of_a_schemas_problems_are_listed(count, end):
    reason = (await verdict(JsonSchema({"items": {"type": "string"}}), str([0] * count))).reason
    assert reason.endswith(end)
    assert reason.count("is not of type") == 5


@pytest.mark.parametrize(
    ("check", "reply", "start"),
    [
        (Tokens(5), "a", "the target reported no token usage. Return cueline.Reply("),
        (Latency(5), Reply("", latency=-1), "the target reported -1 s, which is not a measurement."),
        (State({"a": 1}), "a", "no state was observed. Call run.observe"),
        (Grounded(), "a", "the target does not reveal its tool calls. Return"),
        (Grounded(), calling("f g"), "the target does not reveal the result of f."),
        (JsonCheck({"a": Activity(A)}), '{"a": 1}', "Activity checks a whole reply"),
        (InvokeResponse({"status": 200}), "a", "this target gives no invoke response. Test an 'activity:URL'"),
        (
            FunctionCall("f", result={"a": 1}),
            called(("f", {}, " {'a': 1}")),
            """f was called with {}: the result " {'a': 1}" is not valid JSON.""",
        ),
        (JsonType(Order, lambda order: 1 / 0), '{"id": 1}', "the validator could not be evaluated: ZeroDivisionError"),
        (JsonType(Order, lambda order: order.id), '{"id": 1}', "the validator returned 1. Return True or False."),
        (
            Activity({"attachments": {"name": "a"}}),
            sent({"attachments": [{"name": "a"}, {"name": "b"}]}),
            "#0: 'attachments' is a list, and the pattern may match only some of its items. Say which must",
        ),
        (
            assertion(None, "any", {"text": ["SemanticCondition", "x"]}),
            sent(A),
            "in the selector, #0: 'text' (\"a\"): ",
        ),
    ],
)
async def test_an_error_gives_its_cause_negated_or_not(check, reply, start):
    for each in (check, Not(check)):
        found = await verdict(each, reply)
        assert (found.outcome, found.reason[: len(start)]) == ("error", start)


@pytest.mark.parametrize(
    ("make", "start"),
    [
        (lambda: AllOfChecks([]), "AllOfChecks has no check in it."),
        (
            lambda: AllOfChecks(5, 6),
            'AllOfChecks takes checks, or rules such as [["Contains", "a"], ["Regex", "b"]], not 5',
        ),
        (lambda: read_rule([5]), 'a rule starts with the name of a check, as in ["Contains", "text"], not [5].'),
        (lambda: read_rule(["Length", 1, 2]), "Length cannot take 2 operand(s). Give it one;"),
        (lambda: read_rule(["Empty", 1]), "Empty cannot take 1 operand(s). Give it none;"),
        (lambda: read_rule(["Equals IgnoreCase"]), "Equals IgnoreCase cannot take 0 operand(s)."),
        (lambda: read_rule(["Not Rgx IgnoreCase"]), "unknown check 'Not Rgx IgnoreCase'. Did you mean 'Regex'?"),
        (lambda: GreaterThan("many"), "GreaterThan needs a number"),
        (lambda: State({}), "State has no field to check."),
        (lambda: State("a"), "State has no field to check."),
        (lambda: SemanticCondition(5), "SemanticCondition takes a sentence, not 5."),
        (lambda: FunctionCall("f", [1]), '"arguments" must be an object such as {"id": 7}, not [1].'),
        (lambda: FunctionCall("f", exact="yes"), '"exact" must be true or false, not "yes".'),
        (lambda: FunctionCall(5), "a tool check needs the name of a tool, or a rule for it, not 5."),
        (lambda: FunctionCall("f g"), '"f g" is not the name of one tool.'),
        (lambda: FunctionCall({"name": "f"}), "FunctionCall has an unknown key 'name'."),
        (lambda: FunctionCall("f", match_strategy="x"), "unknown match_strategy 'x'."),
        (lambda: FunctionCall("f", scope="x"), "unknown scope 'x'."),
        (lambda: FunctionOrder("f", scope="x"), "unknown scope 'x'."),
        (lambda: FunctionOrder({"exact": True}), 'FunctionOrder is missing a key. Add "tools".'),
        (
            lambda: FunctionOrder({"tools": 5}),
            'FunctionOrder needs a list of tools, such as ["find", "refund"], not 5.',
        ),
        (lambda: FunctionOrder([{"exact": True}]), 'a step of FunctionOrder is missing a key. Add "function_name".'),
        (lambda: FunctionBefore({"first": "f"}), 'FunctionBefore is missing a key. Add "later".'),
        (lambda: FunctionBefore({"later": "f"}), 'FunctionBefore is missing a key. Add "first".'),
        (lambda: FunctionBefore("f", "g h"), '"g h" is not the name of one tool. Give FunctionBefore each'),
        (lambda: Activity([5]), 'a pattern names fields of an activity, as in {"type": "message"}, not [5].'),
        (lambda: Activity({"txet": "a"}), "an activity has no field 'txet'."),
        (lambda: Activity({"attachments": [{"nmae": "a"}]}), "'attachments' has no field 'nmae'."),
        (
            lambda: Activity({"type": "message", "text": 5}),
            """'text' is text. Give a text or a rule, such as ["IN", ["a", "b"]], not 5.""",
        ),
        (lambda: Activity({"text": ["HOLDS", "a"]}), "unknown check 'HOLDS'."),
        (lambda: Activity({"text": ["HOLDS"]}), "'text' is text."),
        (lambda: Activity({"text": {"assertion_type": "HOLDS", "assertion": "a"}}), "unknown check 'HOLDS'."),
        (lambda: Activity({"entities": {"assertion_type": "HOLDS", "assertion": "a"}}), "unknown check 'HOLDS'."),
        (lambda: Activity({"text": {"assertion_type": "IN"}}), "an operator has just two keys"),
        (lambda: Activity({"text": {"assertion_type": 5, "assertion": "a"}}), "an operator has just two keys"),
        (lambda: Activity({"channel_id": "a", "channelId": "a"}), "'channelId' is given twice"),
        (lambda: Selector(index="0"), "'index' must be a whole number, such as 0 or -1, not \"0\"."),
        (lambda: JsonSchema([5]), 'a JSON Schema is an object, such as {"type": "object"}, not [5].'),
        (lambda: JsonType("Order"), "JSON cannot be checked against 'Order': it is not a type. Pass a dataclass"),
        (lambda: JsonType(object), "JSON cannot be checked against object: any JSON fits it. Pass"),
        (lambda: JsonType(list[complex]), "JSON cannot be checked against list[complex]: complex has no JSON form."),
        (lambda: JsonType(Order, 5), "the validator must be a function that takes the decoded object, not 5."),
    ],
)
def test_a_refusal_names_the_check_and_the_fault(make, start):
    with pytest.raises((ValueError, TypeError)) as refusal:
        make()
    assert str(refusal.value)[: len(start)] == start
