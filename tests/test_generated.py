import pytest

from scripts.generate import FILES, ROOT

pytestmark = pytest.mark.extras


@pytest.mark.parametrize("name", FILES)
def test_a_generated_file_is_current(name):
    assert (ROOT / name).read_text(encoding="utf-8") == FILES[name](), "Run: python scripts/generate.py"
