import pytest

pytestmark = pytest.mark.extras
