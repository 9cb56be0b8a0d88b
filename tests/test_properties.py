"""What holds for any input. Narrower forms of these properties stand beside the code that they are about."""

import asyncio
import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cueline
from cueline import Reply, ScenarioError, ToolCall, Usage
from cueline.checks import Not, Verdict
from cueline.checks.registry import built_in_checks
from cueline.formats.files import parse
from cueline.formats.tables import read_table
from cueline.model.scenario import Expect
from cueline.model.settings import SETTING_NAMES
from cueline.support.loose_json import NotJson, find_json
from cueline.testing import ScriptedJudge
from tests.support.checking import turn, verdict

NAMES = [check.names[0] for check in built_in_checks()]
KEYS = ["type", "text", "activity", "selector", "index", "quantifier", "within", "scope", "function_name", "x", "{{x}}"]
TOP_KEYS = [*sorted(SETTING_NAMES), "name", "tags", "skip", "xfail", "smoke", "examples", "defaults", "parent", "tools"]
values = st.recursive(
    st.sampled_from([None, True, 0, -1, 1.5, 10**400, "", " ", "a", "(", "\0", "{{x}}", "input", *NAMES[::3]]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=2),
    max_leaves=4,
)
top_keys = st.dictionaries(st.sampled_from(TOP_KEYS), values, max_size=1)


def texts_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@given(top_keys, st.sampled_from(NAMES), values, values)
def test_markdown_with_examples_raises_only_scenario_errors(front, name, body, cell):
    keys = "".join(f"{key}: {json.dumps(value)}\n" for key, value in ({"examples": [{"x": cell}]} | front).items())
    with suppress(ScenarioError):
        assert parse(f"---\n{keys}---\n{turn(name, json.dumps(body), user='{{x}}')}")


@given(top_keys, st.sampled_from(["input", "assertion", "sleep", "skip"]), st.sampled_from(KEYS), values)
def test_steps_raise_only_scenario_errors(top, kind, key, value):
    steps = [{"type": "input", "text": "Hi"}, {"type": kind, "activity": {"text": value}, key: value}]
    for format in ("yaml", "json"):
        with suppress(ScenarioError):
            assert parse(json.dumps({"test": steps} | top), format)


@given(texts_of("test", ": ", "- ", "\n", "  ", "&a ", "*a", "<<", "!", "---", "\ud800", "\0", *'[]{}",?|1'))
def test_broken_syntax_raises_only_scenario_errors(text):
    for format in ("yaml", "json"):
        with suppress(ScenarioError):
            assert parse(text, format)


@given(texts_of("sep=", '{"a": ', "\ufeff", *'ab1,;\t"\n\r }\0'))
def test_a_table_raises_only_scenario_errors(tmp_path_factory, text):
    (path := tmp_path_factory.getbasetemp() / "any.csv").write_bytes(text.encode())
    with suppress(ScenarioError):
        assert read_table(path, path.name)


@given(texts_of('"a"', "```\n", "1e999", "NaN", "null", *'[]{}",:\\1 \n'))
def test_what_is_found_in_loose_json_is_json(text):
    with suppress(NotJson):
        value = find_json(text)
        assert find_json(json.dumps(value, allow_nan=False)) == value


REPLIES = [
    Reply(None),
    Reply("", tool_calls=[]),
    Reply("refund", tool_calls=[ToolCall("refund", {"order_id": "A-42"}, result="ok")], usage=Usage(1, 400)),
    Reply("Order A-42: refund", latency=1, first_token=1, state={"refunds": 1, "order": {"status": "refunded"}}),
    *map(Reply, ["yes", "Paris", "7", "[]", '[{"name": "lamp", "price": 9}]', '{"status": "paid"}']),
]


@pytest.mark.parametrize("kind", built_in_checks())
async def test_negating_any_check_twice_changes_nothing(kind):
    def written(prefix):
        [scenario] = parse(turn(prefix + kind.names[0], kind.example))
        return next(step.check for step in scenario.steps if isinstance(step, Expect))

    check, twice = written(""), written("Not Not ")
    for reply in REPLIES:
        for ruling in ("passed", "failed", "unsure", "error") if check.uses_judge else ("error",):
            plain, *doubled, negated = [
                await verdict(each, reply, ScriptedJudge([Verdict(ruling)] * 9))
                for each in (check, twice, Not(Not(check)), Not(check))
            ]
            assert doubled == [plain, plain]
            assert not (plain.passed and negated.passed)
            assert not (plain.outcome in ("error", "unsure") and negated.passed)


# An input is what the agent answers, and "crash" makes it raise.
steps = st.lists(
    st.sampled_from(
        [{"type": "input", "text": text} for text in ("ok", "ok", "no", "crash")]
        + [{"type": "assertion", "activity": {"text": ["Condition", "It is fine."]}}] * 3
        + [{"type": "skip"}, {"type": "sleep", "duration": 0}]
    ),
    max_size=4,
)
options = st.fixed_dictionaries(
    {}, optional={"runs": st.just(3), "pass_rate": st.just(0.1), "keep_going": st.just(True), "xfail": st.just("bug")}
)


def scenarios_of(steps, options):
    first = {"type": "input", "text": "ok"}
    text = json.dumps({"test": [first, *steps], **options})
    return parse(text, "json")


async def echo(messages):
    # Calls of unequal length finish in another order than they began.
    for _ in range(7 // len(messages)):
        await asyncio.sleep(0)
    if messages[-1]["content"] == "crash":
        raise ValueError("crash")
    return messages[-1]["content"]


@given(steps, options, st.sampled_from(["passed", "passed", "failed", "unsure", "error", "skipped"]))
def test_no_run_passes_without_a_check_that_ran(steps, options, ruling):
    judge = ScriptedJudge([Verdict(ruling)] * 99)
    report = cueline.run(scenarios_of(steps, options), echo, judge=judge)
    [result] = report.scenarios
    for run in result.runs:
        if run.outcome == "passed":
            assert {check.outcome for each in run.turns for check in each.checks} == {"passed"}
            assert judge.questions and ruling == "passed"
    assert not report.passed or any(run.outcome == "passed" for run in result.runs)


@settings(max_examples=25)
@given(st.lists(st.tuples(steps, options), min_size=2, max_size=4), st.booleans(), st.integers(2, 9))
def test_no_outcome_depends_on_jobs_with_repeats_and_a_judge(suite, stop_early, jobs):
    async def judge(question):
        await asyncio.sleep(0)
        return Verdict("passed" if question.reply == "ok" else "failed")

    scenarios = [scenario for each in suite for scenario in scenarios_of(*each)]
    serial, overlapped = (
        [each.outcome for each in cueline.run(scenarios, echo, judge=judge, jobs=n, stop_early=stop_early).scenarios]
        for n in (1, jobs)
    )
    assert serial == overlapped


@pytest.mark.parametrize(
    ("name", "body", "words"),
    [
        ("Regex", "(a{400}){400}", "multiply to more than 100,000"),
        ("Regex", "((a{50}b){50,}|c){50,60}", "multiply to more than 100,000"),
        ("JsonSchema", '{"pattern": "(a{400}){400}"}', "multiply to more than 100,000"),
        ("JsonSchema", '{"$ref": "#/default", "default": {"$schema": 5}}', "at #/default: 5 is not of type"),
        ("JsonSchema", '{"$ref": "#/x-a", "x-a": {"not": {"$id": 5}}}', "at #/x-a: 5 is not of type"),
    ],
)
def test_what_would_crash_a_library_is_a_scenario_error(name, body, words):
    with pytest.raises(ScenarioError, match=words):
        parse(turn(name, body))


def test_counts_that_do_not_multiply_are_allowed():
    assert parse(turn("Regex", r"a{400}(b{400})c{400}\(d{400}\){400}[(]e{400}[)]{400}(f{0,400}){400}"))
