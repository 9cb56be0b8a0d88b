"""The names of Microsoft's data-driven testing package, so that its users change only the import.

Names load on first use, so the assertions work without the Agents SDK, MSAL or pytest.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cueline.m365.assertions import AssertionQuantifier, ModelAssertion, ModelSelector, Selector
    from cueline.m365.clients import AgentClient, ResponseClient
    from cueline.m365.config import SDKConfig, generate_token, generate_token_from_config
    from cueline.m365.data_driven import DataDrivenTest, ddt, load_ddts
    from cueline.m365.environments import AiohttpEnvironment, Environment, Sample
    from cueline.m365.fields import (
        FieldAssertionType,
        assert_field,
        assert_model,
        check_activity,
        check_activity_verbose,
        check_field,
        check_field_verbose,
        check_model,
        check_model_verbose,
    )
    from cueline.m365.integration import Integration
    from cueline.m365.models import populate_activity
    from cueline.m365.serving import ApplicationRunner, get_host_and_port

__all__ = [
    "AgentClient",
    "AiohttpEnvironment",
    "ApplicationRunner",
    "AssertionQuantifier",
    "DataDrivenTest",
    "Environment",
    "FieldAssertionType",
    "Integration",
    "ModelAssertion",
    "ModelSelector",
    "ResponseClient",
    "SDKConfig",
    "Sample",
    "Selector",
    "assert_field",
    "assert_model",
    "check_activity",
    "check_activity_verbose",
    "check_field",
    "check_field_verbose",
    "check_model",
    "check_model_verbose",
    "ddt",
    "generate_token",
    "generate_token_from_config",
    "get_host_and_port",
    "load_ddts",
    "populate_activity",
]

_HOMES = {
    "assertions": ("AssertionQuantifier", "ModelAssertion", "ModelSelector", "Selector"),
    "clients": ("AgentClient", "ResponseClient"),
    "config": ("SDKConfig", "generate_token", "generate_token_from_config"),
    "data_driven": ("DataDrivenTest", "ddt", "load_ddts"),
    "environments": ("AiohttpEnvironment", "Environment", "Sample"),
    "fields": (
        "FieldAssertionType",
        "assert_field",
        "assert_model",
        "check_activity",
        "check_activity_verbose",
        "check_field",
        "check_field_verbose",
        "check_model",
        "check_model_verbose",
    ),
    "integration": ("Integration",),
    "models": ("populate_activity",),
    "serving": ("ApplicationRunner", "get_host_and_port"),
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any misspelt name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"{__name__}.{module}"), name)
                return value
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")

    def __dir__() -> list[str]:
        return list(__all__)
