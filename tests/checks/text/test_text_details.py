"""Letter case, list members, and the exact words with which text checks describe themselves and their findings."""

import pytest

from cueline.checks import Contains, Empty, Equals, IsAnyOf, JsonCheck, Not, Regex
from cueline.model.verdict import Difference
from tests.support.checking import outcome, verdict


@pytest.mark.parametrize("kind", [Contains, IsAnyOf, Equals, Regex])
async def test_case_counts_unless_it_is_ignored_on_both_sides(kind):
    assert await outcome(kind("aB"), "Ab") == "failed"
    assert await outcome(ignoring := kind("aB", ignore_case=True), "Ab") == "passed"
    assert ignoring.name.endswith(" IgnoreCase")


@pytest.mark.parametrize(
    ("check", "expected"),
    [(Contains("Ab"), "passed"), (Contains("A"), "failed"), (Contains("aB", ignore_case=True), "passed")],
)
async def test_a_list_contains_only_whole_members(check, expected):
    assert await outcome(JsonCheck({"a": check}), '{"a": ["Ab"]}') == expected


def test_details_show_text_bare_and_other_values_as_json():
    made = [Contains("a", True), IsAnyOf("a", True), Equals("a"), Equals(True)]
    assert [each.detail for each in made] == ["a, true", '"a", true', "a", "true"]


@pytest.mark.parametrize(
    ("check", "reason"),
    [
        (Not(Contains("x")), """'a' ("x") contains "x\""""),
        (Contains("y"), """'a' ("x") does not contain "y\""""),
        (IsAnyOf("y"), """'a' is "x", which is none of "y\""""),
        (Equals(5), """'a' is "x", not 5"""),
        (Empty(), """'a' ("x") is not empty"""),
        (Regex("y"), """'a' ("x") does not match /y/"""),
        (Not(Regex("x")), """'a' matches /x/ at "x\""""),
    ],
)
async def test_a_failure_shows_the_field_and_its_value(check, reason):
    found = await verdict(JsonCheck({"a": check}), '{"a": "x"}')
    assert (found.outcome, found.reason) == ("failed", reason)


async def test_a_failed_comparison_carries_both_values():
    assert (await verdict(Equals("a"), "b")).differences == (Difference("a", "b"),)


@pytest.mark.parametrize(
    ("kind", "operand", "words"),
    [
        (Contains, [], "ContainsAll has nothing"),
        (Contains, " ", "ContainsAll has a blank"),
        (IsAnyOf, [], "IsAnyOf has nothing"),
        (Regex, 5, "^Regex takes the pattern as text"),
        (Regex, " ", "^Regex has no pattern"),
    ],
)
def test_a_refusal_names_the_check(kind, operand, words):
    with pytest.raises((ValueError, TypeError), match=words):
        kind(operand)


@pytest.mark.parametrize("space", ["\xa0", "\u2007", "\u202f"])
async def test_a_no_break_space_hides_nothing_from_contains(space):
    for item, reply in [("money back", f"Get your money{space}back."), (f"money{space}back", "Get your money back.")]:
        assert await outcome(Contains(item), reply) == "passed"
        assert await outcome(Not(Contains(item)), reply) == "failed"
    assert await outcome(Contains("money back"), "moneyback") == "failed"
    assert await outcome(Regex("money back"), f"money{space}back") == "failed"
