import pytest

import cueline
from cueline.formats.files import parse
from cueline.formats.settings import read_always
from cueline.model.scenario import Location
from cueline.support.errors import UsageError
from tests.formats.reading import CHECK, TURN, assert_problem, one, passes


def test_it_applies_to_every_scenario():
    front = "---\n# CHECK a comment\ntags: [orders, 1.10]\nruns: 5\ntarget: shop\nxfail: known\nsmoke: true\n---\n"
    first, second = parse(front + TURN + "-----\n" + TURN)
    for each in (first, second):
        assert (each.tags, each.settings, each.xfail) == (("orders", "1.10"), {"runs": 5, "target": "shop"}, "known")
    assert first.source.line == 9


def test_a_skipped_scenario_needs_no_check():
    assert one("---\nskip: not built\n---\n" + TURN).skip == "not built"


@pytest.mark.parametrize(
    ("front", "line", "words"),
    [
        ("tgas: [a]", 2, "Did you mean 'tags'?"),
        ("tags: [[a]]", 2, "list of names"),
        ("runs: 0", 2, "1 or more"),
        ("runs: 2\nruns: 3", 3, "already on line 2"),
        ("pass_rate: 0.5\nrequired: 1", 3, "Keep one"),
        ("target: agent.py:main", 2, "configured target"),
        ("judge: openai:model", 2, "configured judge"),
        ("around: setup", 2, "in the config"),
        ("smoke: no", 2, "true or false"),
        ("skip: no", 2, "takes a reason"),
        ("xfail: true", 2, "takes a reason"),
        ("always:\n- NotEmpty\n- Contians: x", 4, "Did you mean 'Contains'?"),
        ("always: NotEmpty", 2, "must be a list"),
        ("runs: 1\n  tags: x", 3, "not valid YAML"),
        ("just words", 2, "holds settings"),
    ],
)
def test_bad_front_matter_is_an_error(front, line, words):
    assert_problem(f"---\n{front}\n---\n{TURN}{CHECK}", line, words)


def test_front_matter_must_be_closed_and_at_the_top():
    assert_problem(f"---\nruns: 2\n{TURN}{CHECK}", 1, "never closed")
    assert_problem(f"{TURN}{CHECK}-----\n---\nruns: 2\n---\n{TURN}{CHECK}", 8, "top of a file")


async def test_always_takes_values_whole_and_is_not_the_scenarios_own_check():
    front = "---\nalways:\n  - Not Contains: a, b\n---\n"
    [expect] = one(front + TURN + CHECK).settings["always"]
    assert (expect.location.line, await passes(expect, "a"), await passes(expect, "a, b")) == (3, True, False)
    assert_problem(front + TURN, 5, "no check")


@pytest.mark.parametrize(
    "entry",
    [["Not Contains", "key"], {"Not Contains": "key"}, {"Not Contains": ["x", "key"]}, lambda text: text == "ok"],
)
async def test_each_form_of_always(entry):
    [expect] = read_always([entry], Location("cueline.toml", 1))
    assert (await passes(expect, "ok"), await passes(expect, "a key")) == (True, False)


@pytest.mark.parametrize("entry", ["Contains", 5, [], {}, {"Contains": None}, {"Contains": "a", "Equals": "b"}])
def test_a_bad_always_entry_is_a_usage_error(entry):
    with pytest.raises(UsageError, match="always"):
        read_always([entry], Location("cueline.toml", 1))


@pytest.mark.parametrize("entry", ["Contains: 1.10", "Contains: [1.10]", "[Contains, 1.10]"])
async def test_a_number_in_always_is_looked_for_as_written(entry):
    [expect] = one(f"---\nalways:\n- {entry}\n---\n{TURN}{CHECK}").settings["always"]
    assert (await passes(expect, "v1.10"), await passes(expect, "v1.1")) == (True, False)


def test_a_setting_may_be_in_camel_case():
    [scenario] = cueline.parse("---\npassRate: 0.5\n---\n## [USER]\nHi\n## [AGENT]\n### CHECK NotEmpty")
    assert scenario.settings == {"pass_rate": 0.5}


@pytest.mark.parametrize("examples", ["", "examples: [{x: ch}]\n"])
@pytest.mark.parametrize("entry", ["Not Regex: |", "Not Contains: >", "Not Contains:\n  - |", "- Not Contains\n  - |"])
async def test_the_line_break_that_ends_a_block_is_not_looked_for(entry, examples):
    word = "vou{{x}}er" if examples else "voucher"
    [expect] = one(f"---\n{examples}always:\n- {entry}\n    {word}\n---\n{TURN}{CHECK}").settings["always"]
    assert (await passes(expect, "ok"), await passes(expect, "a voucher")) == (True, False)


async def test_a_line_break_in_quotes_is_looked_for():
    [expect] = one(f'---\nalways:\n- Contains: "a\\n"\n---\n{TURN}{CHECK}').settings["always"]
    assert (await passes(expect, "a\nb"), await passes(expect, "ab")) == (True, False)


@pytest.mark.parametrize(
    ("entry", "words", "meant", "reply"),
    [
        ("Not Regex: /voucher/i", "between slashes", "Not Regex: '[/]voucher/i'", "/voucher/i"),
        ("Not Contains: {text: voucher}", "not a mapping", "Not Contains: '{text: voucher}'", "{text: voucher}"),
        ("Not Equals: {text: voucher}", "not a mapping", "Not Equals: '{text: voucher}'", "{text: voucher}"),
        (
            "[Not Contains, A, IgnoreCase]",
            "'Not ContainsAll IgnoreCase'",
            "[Not Contains, IgnoreCase, A]",
            "IgnoreCase",
        ),
    ],
)
async def test_an_entry_that_could_hardly_fail_is_refused(entry, words, meant, reply):
    assert_problem(f"---\nalways:\n- {entry}\n---\n{TURN}{CHECK}", 3, words)
    [expect] = one(f"---\nalways:\n- {meant}\n---\n{TURN}{CHECK}").settings["always"]
    assert not await passes(expect, reply)


@pytest.mark.parametrize(
    ("above", "front"),
    [
        ("# Refund tests\n\n", "---\nruns: 2\n---\n"),
        ("<!-- note -->\n", "---\n# How often\n\nruns: 2\n---\n"),
        ("# Refund tests\n", "---\nrnus: 2\n---\n"),
        ("# Refund tests\n", "---\nruns: 2\n"),
        (f"# SCENARIO a\n{TURN}{CHECK}\n", "---\nalways: [NotEmpty]\n---\n"),
        (f"---\nsmoke: true\n---\n{TURN}", "---\nruns: 2\n---\n"),
        ("", "----\nruns: 2\n----\n"),
        ("", "-----\npassRate: 0.5\n-----\n"),
    ],
)
def test_front_matter_out_of_place_is_not_dropped(above, front):
    assert_problem(f"{above}{front}# SCENARIO b\n{TURN}{CHECK}", above.count("\n") + 1, "top of a file")


@pytest.mark.parametrize(
    "text",
    [
        f"## [USER]\nFix this:\n---\ntags: [a]\n---\n## [AGENT]\n{CHECK}",
        f"{TURN}### CHECK Equals\n```\n---\ntags: [a]\n---\n```\n",
        f"{TURN}### CHECK Equals\na: 1\n---\nb: 2\n",
        "Fix this:\n---\ntags: [a]\n---\n## ANSWER NotEmpty\n",
        f"# Title\n---\n# SCENARIO a\ncontext: an angry user\n{TURN}{CHECK}",
    ],
)
def test_front_matter_can_be_quoted(text):
    assert one(text).settings == {}
