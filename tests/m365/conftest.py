import pytest

from tests.support.authority import authority, no_ambient_credentials

pytestmark = pytest.mark.extras

__all__ = ["authority", "no_ambient_credentials"]
