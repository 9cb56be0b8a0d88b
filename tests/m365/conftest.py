from tests.support.authority import authority, no_ambient_credentials

__all__ = ["authority", "no_ambient_credentials"]
