"""The public class of the Semantic Kernel adapter. It stands apart so that it can be imported without that library."""

from contextlib import AbstractAsyncContextManager, nullcontext
from typing import Any

from cueline.model.target import BuiltInTarget, Run, Session
from cueline.support.errors import UsageError
from cueline.targets.http.circuit_breaker import CircuitBreaker


class KernelFunctionTarget(BuiltInTarget):
    """A kernel function, for the invocation form. `kernel` has the services and plugins that it needs, if any."""

    def __init__(self, function: Any, kernel: Any = None) -> None:
        if function.is_prompt and kernel is None:
            raise UsageError(
                f"the prompt function '{function.name}' needs the kernel that has its model. "
                "Test cueline.targets.KernelFunctionTarget(function, kernel)."
            )
        self._function = function
        self._kernel = kernel
        self._breaker = CircuitBreaker()

    def session(self, run: Run) -> AbstractAsyncContextManager[Session]:
        """Starts a session in which each input calls the function once."""
        from cueline.targets.frameworks.semantic_kernel.invocation import FunctionSession

        return nullcontext(FunctionSession(self._function, self._kernel, self._breaker, run))
