"""skUnit's CALL statement is refused by name, since as text it would leave something unchecked."""

import pytest

import cueline

ANSWERED = "## [USER]\nHi\n## [AGENT]\nHello\n"
CHECK = "### CHECK Not Contains\nvoucher\n"


@pytest.mark.parametrize(
    ("above", "heading"),
    [
        (ANSWERED, "## CALL Shop.Refund"),
        (ANSWERED, "## CALL GetMenu"),
        (ANSWERED + CHECK, "## CALL Shop.Refund"),
        (ANSWERED + CHECK, "### Call: `Shop.Refund`"),
        (ANSWERED + CHECK, "## CALL Refund"),
        (ANSWERED + CHECK, "## CALL"),
    ],
)
def test_it_is_refused_with_what_to_write(above, heading):
    with pytest.raises(cueline.ScenarioError) as raised:
        cueline.parse(f'{above}{heading}\n{{"order": "A-42"}}\n{CHECK}')
    [problem] = raised.value.problems
    assert problem.line == above.count("\n") + 1
    assert "skUnit's CALL" in problem.message and "# CHECK FunctionCall'" in problem.message


def test_with_a_prefix_only_the_prefixed_heading_is_refused():
    text = "# sk SCENARIO A\n## sk [USER]\n## CALL Shop.Refund\n## sk [AGENT]\n### sk CHECK NotEmpty\n"
    assert cueline.parse(text)[0].steps[0].input.text == "## CALL Shop.Refund"
    with pytest.raises(cueline.ScenarioError, match="'## sk CHECK FunctionCall' with 'Refund'"):
        cueline.parse(f"{text}## sk CALL Shop.Refund\n")


@pytest.mark.parametrize(
    "text",
    [
        "## Call us",
        "## CALL US",
        "## CALL TO ACTION",
        "## Call example.com",
        "## CALL 555.0100",
        "## Calling",
        "```\n## CALL Shop.Refund\n```",
    ],
)
def test_an_ordinary_heading_stays_in_the_reply(text):
    [scenario] = cueline.parse(f"{ANSWERED}{text}\n{CHECK}")
    assert scenario.steps[0].written.text == f"Hello\n{text}" and not scenario.warnings


@pytest.mark.parametrize("heading", ["## Call us", "## CALL US", "## Call example.com"])
def test_an_ordinary_heading_stays_in_a_check(heading):
    [scenario] = cueline.parse(f"{ANSWERED}### CHECK Equals\nHello\n{heading}\n")
    assert cueline.run(scenario, lambda messages: f"Hello\n{heading}").passed
