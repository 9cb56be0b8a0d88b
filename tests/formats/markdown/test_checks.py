import pytest

from cueline.formats.markdown.items import split_items
from cueline.model.messages import Reply, ToolCall
from tests.formats.reading import TURN, assert_problem, expects, one, passes
from tests.support.checking import played


@pytest.mark.parametrize(
    ("body", "items"),
    [
        ("yes, sure,", ["yes", "sure"]),
        ("سلام، خوبی", ["سلام", "خوبی"]),
        ("$1,234.56, 12,50", ["$1,234.56", "12,50"]),
        ("1, 2", ["1", "2"]),
        ("one\n\ntwo", ["one", "two"]),
        ("\"a, b\", “c, d”, 'e, f', `g, h`", ["a, b", "c, d", "e, f", "g, h"]),
        ('"two\nlines", " padded "', ["two\nlines", " padded "]),
        ('"name": "Lee, Ann"', ['"name": "Lee, Ann"']),
        ("- a, b\n-\n  - c", ["a, b", "c"]),
        ("-5, -6", ["-5", "-6"]),
        ("it's, that's, 5\" nail, 6\" nail", ["it's", "that's", '5" nail', '6" nail']),
        (', "",', []),
    ],
)
def test_items(body, items):
    assert split_items(body) == items


@pytest.mark.parametrize(
    ("check", "good", "bad"),
    [
        ("ContainsAny\nyes, sure,", "sure", "no"),
        ("Contains\n$1,234.56", "It is $1,234.56", "$1 or 234.56"),
        ("IsAnyOf\na, b", "b", "a, b"),
        ("Equals\nПривет", "Привет", "Пока"),
        ("Equals\n```\n## [USER]\n```", "## [USER]", "```\n## [USER]\n```"),
        ("Not Equals\nno\n\n<!-- next: thanks -->", "yes", "no"),
        ("Not Contains IgnoreCase\n```\nvoucher\n```", "```", "A VOUCHER"),
        ("Not Regex\n`A-\\d+`", "A-x", "A-42"),
        ("GreaterThan\n3", "4", "3"),
        ("HasValue", "x", " "),
        ('Json\nLike so:\n```json\n{"a": ["ContainsAny", "x, y"],}\n```', '{"a": "y"}', '{"a": "z"}'),
        ('Json\n{"a": ["ContainsAny", "x, y", "c"]}', '{"a": "x, y"}', '{"a": "y"}'),
        ("ToolCall\n`refund`", Reply("", tool_calls=[ToolCall("refund")]), Reply("", tool_calls=[])),
    ],
)
async def test_a_body_means_what_it_says(check, good, bad):
    [expect] = expects(one(f"{TURN}### CHECK {check}"))
    assert (await passes(expect, good), await passes(expect, bad)) == (True, False)


@pytest.mark.parametrize(("body", "compared"), [("", "Hello"), ("Good day", "Good day")])
def test_a_check_with_no_type_compares_meaning(body, compared):
    [expect] = expects(one(f"{TURN}### CHECK\n{body}"))
    assert (expect.name, expect.detail) == ("SemanticSimilar", compared)


def test_a_bare_check_needs_a_written_reply():
    assert_problem("## [USER]\nHi\n## [AGENT]\n### CHECK", 4, "nothing to compare with")


@pytest.mark.parametrize(
    ("check", "words"),
    [
        ("Contians\nx", "Did you mean 'Contains'?"),
        ("Not Contains a voucher", "End it after 'Not Contains', and put 'a voucher' below it"),
        ("ContainsAny\n, ,", "nothing to check"),
        ("Regex", "nothing to check"),
        ("Regex\n```\n```", "nothing to check"),
        ("Regex\n(", "regular expression"),
        ("NotEmpty\nx", "takes no text"),
        ("GreaterThan\nmany", "number"),
        ('JsonCheck\n{"a": ', "needs JSON"),
        ('FunctionCall\n{"function_name": "f", "args": {}}', "args"),
    ],
)
def test_a_malformed_check_is_an_error(check, words):
    assert_problem(f"{TURN}### CHECK {check}", 5, words)


@pytest.mark.parametrize(
    ("check", "body"),
    [
        ("Contains", '["a", "b"]'),
        ("ContainsAny IgnoreCase", "1. a\n2. b"),
        ("Contains", "[a, b]"),
        ("Contains", '["a", "b"]\nNeither may be offered.'),
        ("Contains", '"a" or "b"'),
        ("Contains", "a <!-- note -->"),
        ("Contains", "• a"),
        ("Regex", "'a'"),
        ("Regex", 'r"a"'),
        ("Regex", "/a/i"),
        ("Regex", "a\nb"),
        ("Regex IgnoreCase", '"a"'),
        ("Equals", '"a"'),
        ("Equals", "`a`"),
    ],
)
async def test_a_body_that_could_hardly_fail_under_not_needs_a_fence(check, body):
    assert_problem(f"{TURN}### CHECK Not {check}\n{body}\n", 5, "put it in a code fence")
    [fenced] = expects(one(f"{TURN}### CHECK Not {check}\n```\n{body}\n```\n"))
    [plain] = expects(one(f"{TURN}### CHECK {check}\n{body}\n"))
    assert (await passes(fenced, body), await passes(plain, body)) == (False, True)


@pytest.mark.parametrize("lost", ["### Contains", "CHECK Contains", "    ### CHECK Contains"])
def test_a_lost_statement_cannot_become_the_text_of_a_check(lost):
    assert_problem(f"{TURN}### CHECK Not Contains\nsecret\n\n{lost}\nrefund\n", 8, "CHECK Contains'?")


@pytest.mark.parametrize("item", ["voucher; coupon", "优惠券，折扣", "优惠券、折扣"])
def test_an_item_that_may_not_be_meant_whole_gets_a_warning_under_not(item):
    def warnings(check):
        return played(f"{TURN}### CHECK {check}\n", lambda messages: "A voucher, or 优惠券.").warnings

    [warning] = warnings(f"Not Contains\nsale, {item}")
    assert (warning.line, f'"{item}" is looked for as a whole' in warning.message) == (5, True)
    for meant in (f'Not Contains\n"{item}"', f"Not Contains Literal\n{item}", f"Contains\n{item}"):
        assert warnings(meant) == ()


@pytest.mark.parametrize(
    "body", ["[REDACTED]", "[a], [b]", "[1,2]", '"[a, b]"', "•, **", "<!--", "&nbsp;", "this or that"]
)
def test_signs_can_be_forbidden(body):
    assert one(f"{TURN}### CHECK Not Contains\n{body}\n").warnings == ()
