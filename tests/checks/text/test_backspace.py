import pytest

from cueline.checks import JsonSchema, Regex
from tests.support.checking import outcome


@pytest.mark.parametrize(
    "build",
    [Regex, lambda text: JsonSchema({"pattern": text}), lambda text: JsonSchema({"patternProperties": {text: False}})],
)
def test_a_word_boundary_that_became_a_backspace_is_refused(build):
    with pytest.raises(ValueError, match="backspace"):
        build("\bvoucher\b")


@pytest.mark.parametrize("pattern", [r"\bvoucher\b", r"\x08"])
async def test_both_can_be_written(pattern):
    assert await outcome(Regex(pattern), "a voucher\b") == "passed"
