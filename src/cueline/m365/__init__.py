"""The names of Microsoft's data-driven testing package, so that its users change only the import.

Names load on first use, so the assertions work without the Agents SDK, MSAL or pytest.
"""

from typing import TYPE_CHECKING

from cueline.lazy import lazy_names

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
    "m365.assertions": ("AssertionQuantifier", "ModelAssertion", "ModelSelector", "Selector"),
    "m365.clients": ("AgentClient", "ResponseClient"),
    "m365.config": ("SDKConfig", "generate_token", "generate_token_from_config"),
    "m365.data_driven": ("DataDrivenTest", "ddt", "load_ddts"),
    "m365.environments": ("AiohttpEnvironment", "Environment", "Sample"),
    "m365.fields": ("FieldAssertionType", *(name for name in __all__ if name.startswith(("assert_", "check_")))),
    "m365.integration": ("Integration",),
    "m365.models": ("populate_activity",),
    "m365.serving": ("ApplicationRunner", "get_host_and_port"),
}

if not TYPE_CHECKING:  # Otherwise type checkers would accept any misspelt name.
    __getattr__, __dir__ = lazy_names(globals(), _HOMES)
