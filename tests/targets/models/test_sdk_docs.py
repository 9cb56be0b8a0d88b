import pytest

from tests.support.sdk_examples import examples, run_example

pytestmark = pytest.mark.extras


@pytest.mark.parametrize("code", examples(), ids=lambda code: code.split("\n")[1])
def test_the_examples_in_the_docs(code, monkeypatch):
    run_example(code, monkeypatch)
