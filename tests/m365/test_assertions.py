import subprocess
import sys
from types import SimpleNamespace

import pytest
from microsoft_agents.activity import Activity, Attachment, ChannelAccount

from cueline import NotChecked, m365
from cueline.m365 import (
    AssertionQuantifier,
    FieldAssertionType,
    ModelAssertion,
    Selector,
    assert_field,
    assert_model,
    check_activity,
    check_activity_verbose,
    check_field,
    check_field_verbose,
    check_model,
    get_host_and_port,
    populate_activity,
)
from cueline.model.verdict import Outcome, Verdict

REPLIES = [{"type": "typing"}, {"type": "message", "text": "Hello"}, {"type": "message", "text": "Bye"}]


@pytest.fixture(params=[dict, Activity])
def replies(request):
    return [request.param(**each) for each in REPLIES]


@pytest.mark.parametrize(
    ("operator", "operand", "good", "bad"),
    [
        ("EQUALS", 42, 42, 41),
        ("NOT_EQUALS", "a", "b", "a"),
        ("GREATER_THAN", 5, 6, 5),
        ("LESS_THAN", 5, 4, 5),
        ("CONTAINS", "world", "Hello world", "Hello"),
        ("NOT_CONTAINS", "world", "Hello", "Hello world"),
        ("RE_MATCH", r"ID-\d+", "ID-12 x", "x ID-12"),
        ("IN", [1, 3, 5], 5, 2),
        ("NOT_IN", [1, 3, 5], 2, 5),
    ],
)
def test_each_operator_in_each_form(operator, operand, good, bad):
    kind = FieldAssertionType[operator]
    for form in ([[operator, operand]], [operand, kind], [{"assertion_type": kind, "assertion": operand}]):
        assert [check_field(value, *form) for value in (good, bad, None)] == [True, False, False]
        passes, error = check_field_verbose(bad, *form)
        assert (passes, error.actual_value, error.assertion) == (False, bad, operand)
        assert error.assertion_type is kind
        assert check_field_verbose(good, *form) == (True, None)


async def test_plain_values_inside_a_running_loop():
    assert (check_field("a", "a"), check_field("a", "b")) == (True, False)
    assert ModelAssertion({"text": "Bye"}, Selector(index=-1)).check(REPLIES) == (True, None)


def test_third_argument_may_be_a_path_but_not_a_misspelt_operator():
    assert check_field_verbose("a", "b", "from.id")[1].field_path == "from.id"
    with pytest.raises(AssertionError, match=r"from\.id"):
        assert_field("a", "b", "from.id")
    for call in (check_field, check_field_verbose, assert_field):
        with pytest.raises(ValueError, match="NOT_EQAULS"):
            call("a", "a", "NOT_EQAULS")


@pytest.mark.parametrize(
    "rule", [["SemanticCondition", "It is polite."], lambda value: Verdict(Outcome.UNSURE, "hm"), lambda value: 1 / 0]
)
def test_an_undecided_check_is_neither_true_nor_false(rule):
    calls = [
        lambda: check_field("Hello", rule),
        lambda: check_model(REPLIES[1], {"text": rule}),
        lambda: Selector({"text": rule})(REPLIES),
        lambda: ModelAssertion({"text": rule}, quantifier="none").check(REPLIES),
    ]
    for call in calls:
        with pytest.raises(NotChecked):
            call()


def test_models_match_in_either_spelling():
    activity = Activity(
        type="message",
        from_property=ChannelAccount(id="bot"),
        channel_data={"user_id": 7},
        attachments=[Attachment(content_type="image/png")],
    )
    assert check_activity(activity, {"from": {"id": "bot"}, "attachments": [{"contentType": "image/png"}]})
    assert check_model(activity, {"from_property": {"id": "bot"}, "channel_data": {"user_id": 7}})
    assert check_model(activity, Activity(type="message"))
    assert not check_model(activity, Activity(type="message", text="x"))
    assert check_model(SimpleNamespace(age=3), {"age": ["LESS_THAN", 4]})
    _, error = check_activity_verbose(activity, {"attachments": [{"contentType": "text/plain"}]})
    assert (error.field_path, error.actual_value) == ("attachments[0].contentType", "image/png")
    with pytest.raises(AssertionError, match="'text' is missing"):
        assert_model(activity, {"text": ["NOT_EQUALS", "x"]})


def test_selectors_give_the_items_themselves(replies):
    for selector in (
        Selector(selector={"type": "message"}, index=-1),
        Selector(model={"type": "message"}, index=1),
        Selector.from_config({"activity": {"type": "message"}, "index": -1}),
        Selector.from_config(2),
    ):
        assert selector(replies) == [replies[2]]
        assert selector.select_first(replies) is replies[2]
    assert Selector(index=3).select_first(replies) is None


@pytest.mark.parametrize(
    ("quantifier", "expected"),
    [
        ("all", [True, False, False, False]),
        ("Any", [True, True, False, False]),
        ("ONE", [False, True, False, False]),
        ("none", [False, False, True, True]),
    ],
)
def test_quantifiers_over_two_one_and_no_matches_and_silence(replies, quantifier, expected):
    def check(text, items):
        config = {"activity": {"text": text}, "selector": {"activity": {"type": "message"}}, "quantifier": quantifier}
        return ModelAssertion.from_config(config).check(items)[0]

    either = ["IN", ["Hello", "Bye"]]
    assert [check(either, replies), check("Bye", replies), check("No", replies), check(either, [])] == expected
    assert AssertionQuantifier.from_config(quantifier) is AssertionQuantifier[quantifier.upper()]


def test_calling_an_assertion_raises(replies):
    with pytest.raises(AssertionError, match="Hello"):
        ModelAssertion(assertion={"text": "Bye"}, selector=Selector({"type": "message"}))(replies)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda items: ModelAssertion.from_config({"activty": {"text": "x"}}),
        lambda items: ModelAssertion.from_config({"type": "message"}),
        lambda items: ModelAssertion({"txet": "Bye"}, quantifier="none")(items),
        lambda items: ModelAssertion({"text": "Bye"}, quantifier="none")(items[2]),
        lambda items: Selector.from_config({"type": "message"}),
        lambda items: Selector({"type": "message"}, selector={"type": "typing"}),
        lambda items: check_model(items[0], {}),
        lambda items: check_activity(items[0], {"txet": None}),
    ],
)
def test_what_would_check_nothing_is_refused(replies, misuse):
    with pytest.raises((ValueError, TypeError)):
        misuse(replies)


def test_utilities():
    original = Activity(type="message", locale="fr")
    filled = populate_activity(original, {"locale": "en", "channel_id": "test"})
    assert (filled.locale, filled.channel_id, original.channel_id) == ("fr", "test", None)
    assert get_host_and_port("http://localhost:3978/api/messages") == ("localhost", 3978)
    assert get_host_and_port("https://agent.example") == ("agent.example", 443)
    with pytest.raises(ValueError, match="not a web address"):
        get_host_and_port("localhost:3978")


def test_every_name_loads():
    assert all(callable(getattr(m365, name)) for name in m365.__all__)


def test_assertions_need_no_extra():
    code = """
import sys
sys.modules.update(dict.fromkeys(["microsoft_agents", "msal", "dotenv", "pytest", "pytest_asyncio", "pydantic"]))
from cueline.m365 import ModelAssertion, SDKConfig, check_activity
assert check_activity({"text": "a"}, {"text": "a"})
assert not ModelAssertion({"text": "b"}).check([{"text": "a"}])[0]
SDKConfig()
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert said.splitlines()[-1].endswith('pip install "cueline[m365]"')
    assert "SDKConfig needs" in said


def test_a_pair_is_true_only_if_it_passes():
    for text, passes in (("a", True), ("b", False)):
        assert bool(ModelAssertion({"text": text}).check([{"text": "a"}])) is passes
        assert bool(check_activity_verbose({"text": "a"}, {"text": text})) is passes


@pytest.mark.parametrize("pattern", [None, {}])
def test_an_assertion_with_nothing_to_check_is_refused(pattern):
    with pytest.raises(ValueError, match="checks nothing"):
        ModelAssertion(pattern)(REPLIES)


def test_prohibitions_follow_the_one_rule(tmp_path, monkeypatch):
    replies = [{"type": "message", "text": "A **full** Refund", "value": {"sum": "$9"}}]
    assert not check_field(replies[0]["text"], ["NOT_CONTAINS", "full Refund"])
    with pytest.raises(NotChecked, match="cannot be compared"):
        ModelAssertion({"value": {"sum": ["GREATER_THAN", 5]}}, quantifier="none")(replies)
    monkeypatch.setattr("cueline.running_test.other_warnings", shown := [])
    nearly = ModelAssertion({"text": ["CONTAINS", "refund"]}, quantifier="none")
    nearly(replies)
    assert check_field("Hi", ["NOT_CONTAINS", "${KEY}"])
    assert [(each.file.endswith("test_assertions.py"), "letter case" in each.message) for each in shown] == [
        (True, True),
        (True, False),
    ]
    (tmp_path / "cueline.toml").write_text("strict = true")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(NotChecked, match="letter case"):
        nearly(replies)
