import pytest

from cueline.checks.text.regex_size import refuse_huge_repeats


@pytest.mark.parametrize(
    "largest",
    [
        "a{N}",
        "a{N,}",
        "a{000N}",
        r"\({N}",
        "[)(]{N}",
        "(a){N}",
        "((a)){N}",
    ],
)
def test_one_part_may_stand_a_hundred_thousand_times(largest):
    refuse_huge_repeats(largest.replace("N", "100000"))
    with pytest.raises(ValueError, match="multiply to more than 100,000"):
        refuse_huge_repeats(largest.replace("N", "100001"))


@pytest.mark.parametrize(
    ("largest", "too_large"),
    [
        ("(ab){50000}", "c(ab){50000}"),
        ("a{50000}b{50000}", "a{50000}b{50001}"),
        ("(a{10}){100}{100}", "(a{10}){100}{101}"),
        ("a{0}b{99999}", "a{0}b{100000}"),
        ("a{99999}(b{2}", "a(b{100001}"),
        ("))a{99998}", "))a{99999}"),
        ("a" * 100_001 + "{", "a" * 100_001 + "{1}"),
        ("a{1,9999999999}", "a{9999999999}"),
    ],
    ids=range(8),
)
def test_parts_in_a_row_add_up_and_counts_around_them_multiply(largest, too_large):
    refuse_huge_repeats(largest)
    with pytest.raises(ValueError, match="multiply"):
        refuse_huge_repeats(too_large)
