"""What an assertion decides. The first tests are the ways in which Microsoft's runner passed without checking."""

import pytest

import cueline
from cueline import Reply, ToolCall
from cueline.checks import Verdict
from cueline.testing import ScriptedJudge
from tests.support.activity_steps import HI, TYPING, asserted, assertion, document, message, play, refusal, reply

CARD = {"contentType": "card", "content": {"body": [{"text": "21°"}]}}
RICH = message("Hello", replyToId="1", attachments=[CARD], value={"order_id": 7, "n": "1.15"}, **{"from": {"id": "7"}})


@pytest.mark.parametrize(
    ("keys", "outcome"),
    [
        ("quantifier: any, activity: {text: Bye}", "failed"),
        ("quantifier: ANY, activity: {text: Hello}", "passed"),
        ("selector: {activity: {type: event}}, activity: {text: Hello}", "failed"),
        ("selector: {activity: {type: event}}, quantifier: any", "failed"),
        ("selector: {activity: {type: event}}, quantifier: one", "failed"),
        ("selector: {activity: {type: event}}, quantifier: none", "passed"),
        ("selector: 2, activity: {text: Hello}", "failed"),
        ("selector: -3, activity: {type: typing}", "failed"),
        ("selector: -2, activity: {type: typing}", "passed"),
        ("selector: {activity: {type: message}}, activity: {text: Hello}", "passed"),
        ("selector: {model: {type: message}, index: 0}, assertion: {text: Hello}", "passed"),
        ("selector: {selector: {type: typing}, index: -1}, activity: {text: Hello}", "failed"),
        ("activity: {text: Hello}", "failed"),
        ("quantifier: one", "failed"),
        ("quantifier: one, activity: {text: [CONTAINS, ell]}", "passed"),
        ("quantifier: none, activity: {replyToId: 1}", "failed"),
        ("quantifier: none, activity: {reply_to_id: 1}", "failed"),
        ("quantifier: none, activity: {attachments: [AnyItem, {content_type: card}]}", "failed"),
        ("quantifier: none, selector: {activity: {replyToId: 1}}", "failed"),
    ],
)
def test_selectors_and_quantifiers(keys, outcome):
    assert asserted(keys, reply(TYPING, RICH)).outcome == outcome


@pytest.mark.parametrize(
    ("pattern", "outcome"),
    [
        ("replyToId: [NOT_EQUALS, 1]", "failed"),
        ("speak: [NOT_EQUALS, x]", "failed"),
        ("speak: [NOT_EQUALS, null]", "failed"),
        ("speak: [NOT_CONTAINS, x]", "failed"),
        ("value: {a: {b: [NOT_EQUALS, 1]}}", "failed"),
        ("channelData: {}", "failed"),
        ("speak: null", "passed"),
        ("text: null", "failed"),
        ("attachments: []", "failed"),
        ("entities: []", "passed"),
        ("text: [CONTAINS, Hello, Bye]", "failed"),
        ("text: [RE_MATCH, H.l]", "passed"),
        ("text: [RE_MATCH, ell]", "failed"),
        ("text: [IN, [Hello, Hi]]", "passed"),
        ("text: [NOT_IN, [Hello, Hi]]", "failed"),
        ('text: [CONTAINS, "\\n"]', "failed"),
        ('text: [NOT_CONTAINS, " "]', "passed"),
        ("text: {assertion_type: EQUALS, assertion: Hello}", "passed"),
        ("text: {assertionType: NOT_EQUALS, assertion: Hello}", "failed"),
        ("value: {order_id: [GREATER_THAN, 6]}", "passed"),
        ("value: {order_id: [LESS_THAN, 7]}", "failed"),
        ("value: {orderId: 7}", "failed"),
        ("value: {n: [CONTAINS, 1.10]}", "failed"),
        ("from_property: {id: 7}", "passed"),
        ("attachments: [LEN_GREATER_THAN, 0]", "passed"),
        ("attachments: [LEN_GREATER_THAN, 1]", "failed"),
        ("attachments: [{content_type: card, content: [RE_MATCH, °]}]", "passed"),
        ("attachments: [{contentType: card}, {}]", "failed"),
        ("attachments: {contentType: card}", "passed"),
        ("attachments: {contentType: hero}", "failed"),
    ],
)
def test_patterns(pattern, outcome):
    assert asserted(f"activity: {{{pattern}}}", reply(RICH)).outcome == outcome


@pytest.mark.parametrize("quantifier", ["all", "any", "one"])
def test_a_silent_agent_fails(quantifier):
    assert asserted(f"quantifier: {quantifier}, activity: {{text: null}}", reply()).outcome == "failed"


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("activty: {text: a}", "Did you mean 'activity'?"),
        ("quantifier: none, activity: {txet: a}", "Did you mean 'text'?"),
        ("quantifier: none, selector: {activity: {tpye: message}}", "Did you mean 'type'?"),
        ("quantifier: none, activity: {attachments: [{contentTyp: a}]}", "Did you mean 'contentType'?"),
        ("selector: {type: message}", "unknown key 'type' in a selector"),
        ("selector: {index: true}", "whole number"),
        ("activity: {text: [EQUALS, a, b]}", "cannot take 2 operand"),
        ("activity: {text: [STARTS_WITH, a]}", "unknown check 'STARTS_WITH'"),
        ("activity: {value: {assertion_type: nope, assertion: 1}}", "unknown check 'nope'"),
        ("activity: {text: [a, b]}", "'text' is text"),
        ("activity: {text: a}, assertion: {text: b}", "Keep one"),
        ("activity: {}", "checks nothing"),
        ("invokeResponse: {}", "nothing to check"),
        ("quantifier: none, invokeResponse: {a: 1}", "Negate the operator"),
        ("scope: run, check: {Not Contains: a}", "'scope' is for activities"),
        ("scope: run, invokeResponse: {a: 1}", "'scope' is for activities"),
        ("quantifier: one, check: {Contains: a}", "'quantifier' is for activities"),
        ("quantifier: any, check: {Contains: a}", "'quantifier' is for activities"),
        ("quantifier: some", "unknown quantifier"),
        ("quantifier: none, within: 1", "'sleep'"),
        ("within: -1, selector: 0", "number of seconds"),
        ("scope: all, selector: 0", "'turn' or 'run'"),
        ("check: []", "is empty"),
    ],
)
def test_what_would_check_nothing_is_refused(keys, words):
    error = refusal(document(HI, assertion(keys)))
    assert error.startswith("<string>:3: ")
    assert words in error


@pytest.mark.parametrize(
    ("keys", "latest", "outcome"),
    [
        ("", [message("other")], "passed"),
        (", scope: turn", [message("other")], "failed"),
        ("", [], "failed"),
        ("", [TYPING], "failed"),
        ("", [{"type": "trace"}], "failed"),
        (", scope: run", [], "passed"),
    ],
)
def test_a_reply_from_an_earlier_turn(keys, latest, outcome):
    keys = "quantifier: any, activity: {text: first}" + keys
    assert asserted(keys, reply(message("first")), reply(*latest)).outcome == outcome


def test_typing_and_silence_can_be_asserted_after_an_earlier_reply():
    first = reply(message("first"))
    assert asserted("selector: -1, activity: {type: typing}", first, reply(TYPING)).outcome == "passed"
    assert asserted("quantifier: none, scope: turn", first, reply()).outcome == "passed"
    assert asserted("quantifier: none", first, reply()).outcome == "failed"


def test_a_mapping_that_fits_only_some_items_of_a_list_is_an_error_even_under_none():
    sent = reply(message(attachments=[CARD, {"contentType": "hero"}]))
    assert asserted("quantifier: none, activity: {attachments: {contentType: card}}", sent).outcome == "error"


def test_a_failure_shows_the_path_both_values_and_what_arrived():
    reason = asserted("selector: -1, activity: {attachments: [{contentType: hero}]}", reply(TYPING, RICH)).reason
    assert """'attachments[0].contentType' is "card", not "hero". Received: #0 typing, #1 message "Hello\"""" in reason


@pytest.mark.parametrize("doubt", ["unsure", "error"])
@pytest.mark.parametrize(
    ("keys", "other", "outcome"),
    [
        ("quantifier: all, activity: RULE", True, None),
        ("quantifier: all, activity: RULE", False, "failed"),
        ("quantifier: any, activity: RULE", False, None),
        ("quantifier: any, activity: RULE", True, "passed"),
        ("quantifier: one, activity: RULE", True, None),
        ("quantifier: none, activity: RULE", False, None),
        ("quantifier: none, activity: RULE", True, "failed"),
        ("quantifier: none, selector: {activity: RULE}", False, None),
        ("selector: {activity: RULE, index: 0}", True, None),
    ],
)
def test_doubt_carries_through(keys, other, outcome, doubt):
    keys = keys.replace("RULE", "{text: [SemanticCondition, It is polite.]}")
    judge = ScriptedJudge([Verdict(doubt, "hm"), other])
    assert asserted(keys, reply(message("a"), message("b")), judge=judge).outcome == (outcome or doubt)


@pytest.mark.parametrize(
    ("pattern", "status", "outcome"),
    [
        ("{status: 200, a: {b: [CONTAINS, x]}}", 200, "passed"),
        ("{a: {b: y}}", 200, "failed"),
        ("{status: 200}", 501, "failed"),
        ("{status: 501, body: {status: off}}", 501, "passed"),
        ("{a: {b: x}}", 501, "error"),
    ],
)
def test_an_invoke_response_asserted_inside_its_input(pattern, status, outcome):
    text = document(f"{{type: input, activity: {{type: invoke}}, assertion: {{invokeResponse: {pattern}}}}}")
    assert play(text, reply(status=status, body={"a": {"b": "x"}, "status": "off"})).outcome == outcome


@pytest.mark.parametrize("text", ["42", "1.10", "no", "true", "12:30", "2025-07-30T23:01:11Z", "0x10"])
@pytest.mark.parametrize("form", ["%s", "[EQUALS, %s]", "[IN, [%s]]", "{assertion_type: EQUALS, assertion: %s}"])
def test_text_stays_text_through_a_function(text, form):
    steps = document(f"type: input\n    text: {text}", assertion(f"activity: {{text: {form % text}}}"))
    for answer, outcome in ((lambda messages: messages[-1]["content"], "passed"), (lambda messages: "1.1", "failed")):
        assert cueline.run(cueline.parse(steps, "yaml"), answer).scenarios[0].outcome == outcome


def test_what_a_text_target_cannot_do_is_an_error():
    assert asserted("invokeResponse: {status: 200}", "ok").outcome == "error"
    assert asserted("quantifier: any", Reply(None)).outcome == "failed"
    for activity in ("{type: event, text: a}", "{text: a, value: {b: 1}}", "{locale: en}"):
        text = document(f"{{type: input, activity: {activity}}}", assertion("check: NotEmpty"))
        [result] = cueline.run(cueline.parse(text, "yaml"), lambda messages: "ok").scenarios
        assert result.outcome == "error"
        assert "takes only text" in result.runs[0].turns[0].error


def test_a_late_answer_to_an_earlier_input_is_no_reply_to_this_one():
    late = Reply(None, activities=[{"type": "message", "text": "ok"}], carried=[0])
    assert asserted("activity: {text: ok}", late).outcome == "failed"
    assert asserted("activity: {text: ok}, scope: turn", late).outcome == "failed"
    assert asserted("activity: {text: ok}, scope: run", late).outcome == "passed"


@pytest.mark.parametrize("form", ["{FunctionCall: %s}", "[FunctionCall, %s]", "[NotEmpty, [FunctionCall, %s]]"])
def test_any_check_can_be_asked_for(form):
    answer = Reply("Done", tool_calls=[ToolCall("refund")])
    assert play(document(HI, assertion(f"check: {form % 'refund'}")), answer).outcome == "passed"
    assert play(document(HI, assertion(f"check: {form % 'cancel'}")), answer).outcome == "failed"


@pytest.mark.parametrize(
    "keys", ["check:\n      Not Contains: |", "activity:\n      text:\n      - NOT_CONTAINS\n      - >"]
)
def test_the_line_break_that_ends_a_block_is_not_looked_for(keys):
    text = document(HI, f"type: assertion\n    {keys}\n        voucher")
    assert [play(text, answer).outcome for answer in ("ok", "a voucher")] == ["passed", "failed"]


def test_a_scope_or_quantifier_that_changes_nothing_is_accepted():
    answer = reply(status=200, body={"a": 1})
    assert asserted("scope: turn, quantifier: any, invokeResponse: {a: 1}", answer).outcome == "passed"
    head = "defaults: {assertion: {scope: run, quantifier: any}}\n"
    assert play(document(HI, assertion("check: NotEmpty"), head=head), "ok").outcome == "passed"


def test_a_default_pattern_applies_beside_a_check_but_not_beside_a_response():
    head = "defaults: {assertion: {activity: {text: [NOT_CONTAINS, voucher]}}}\n"
    text = document(HI, assertion("check: NotEmpty"), head=head)
    assert [play(text, answer).outcome for answer in ("ok", "a voucher")] == ["passed", "failed"]
    assert "Negate" in refusal(document(HI, assertion("quantifier: none, check: NotEmpty"), head=head))
    text = document(HI, assertion("invokeResponse: {status: 200}"), head=head)
    assert play(text, reply(status=200)).outcome == "passed"
