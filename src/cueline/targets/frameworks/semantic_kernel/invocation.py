"""Calls a kernel function, and prepares the arguments, settings and retries for any call into a kernel."""

import inspect
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from semantic_kernel import Kernel
from semantic_kernel.connectors.ai import PromptExecutionSettings
from semantic_kernel.contents import ChatHistory, ChatMessageContent
from semantic_kernel.functions import KernelArguments

from cueline.model.messages import Arguments, Input, Message, Reply, as_message
from cueline.model.target import Run
from cueline.support.errors import TargetError, UsageError, suggestion
from cueline.support.plain import plain
from cueline.targets.frameworks.semantic_kernel.messages import to_reply
from cueline.targets.http.circuit_breaker import CircuitBreaker
from cueline.targets.models import provider_sdks as sdks
from cueline.targets.models.openai_messages import as_text


class FunctionSession:
    def __init__(self, function: Any, kernel: Any, breaker: CircuitBreaker, run: Run) -> None:
        self.function, self.breaker, self.run = function, breaker, run
        self.kernel = retrying_kernel(Kernel() if kernel is None else kernel, run.retries)

    async def send(self, input: Input, history: Sequence[Message]) -> Reply:
        if not isinstance(input, Arguments):
            message = as_message(input)
            if history or not isinstance(message.content, str):
                raise TargetError(
                    f"the kernel function '{self.function.name}' cannot be given earlier messages or images. "
                    "Use the invocation form, or test the kernel."
                )
            input = Arguments(only=message.text)
        settings = None
        if self.run.options and self.kernel.services:
            settings = selected_settings(self.kernel, self.function, None, self.run.options)
        arguments = kernel_arguments(self.run.context | self._named(input), settings)

        async def ask() -> Reply:
            return self._reply(await self.function.invoke(self.kernel, arguments))

        return await sdks.guarded(self.breaker, ask)

    def _named(self, input: Arguments) -> dict[str, Any]:
        named = deepcopy(dict(input.named))
        names = [each.name for each in self.function.parameters if each.name not in ("kernel", "arguments")]
        # A template, or a method that takes `arguments`, may read any name. Otherwise a misspelt one would be ignored.
        if not self.function.is_prompt and "arguments" not in inspect.signature(self.function.method).parameters:
            for name in sorted(named.keys() - set(names)):
                raise TargetError(f"'{self.function.name}' has no parameter '{name}'. {suggestion(name, names)}")
        if input.only is not None:
            free = [name for name in names if name not in named]
            if not free and not self.function.is_prompt:
                raise TargetError(f"'{self.function.name}' has no parameter for the unnamed text. Remove that text.")
            named["input" if "input" in free or not free else free[0]] = input.only
        return named

    def _reply(self, result: Any) -> Reply:
        value = None if result is None else result.value
        if isinstance(value, list) and value and isinstance(value[0], ChatMessageContent):
            steps = []
            if (history := result.metadata.get("messages")) and result.rendered_prompt:
                steps = history.messages[len(ChatHistory.from_rendered_prompt(result.rendered_prompt)) :]
            reply = to_reply([*steps, value[0]])
            return reply if self.function.is_prompt else replace(reply, tool_calls=None)
        if self.function.is_prompt and value is not None:
            return Reply(str(result))
        return Reply(None if value is None else as_text(plain(value)))


def kernel_arguments(values: Mapping[str, Any], settings: Any = None) -> Any:
    arguments = KernelArguments(settings=settings)
    arguments.update(values)  # Not as keywords, since one may be called `settings`.
    return arguments


def selected_settings(kernel: Any, function: Any, arguments: Any, options: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that the kernel would choose, with `options` on top. Choosing changes them, hence the copies."""
    given = deepcopy(getattr(arguments, "execution_settings", None))
    service, settings = kernel.select_ai_service(function=function, arguments=kernel_arguments(arguments or {}, given))
    return {service.service_id: with_options(deepcopy(settings), options)}


def with_options(settings: Any, options: Mapping[str, Any]) -> Any:
    fields = type(settings).model_fields
    for name, value in deepcopy(dict(options)).items():
        if name in fields:
            setattr(settings, name, value)
        elif type(settings) is not PromptExecutionSettings:
            # The service would drop it without a word.
            raise UsageError(f"unknown option '{name}' for {type(settings).__name__}. {suggestion(name, fields)}")
        settings.extension_data[name] = value
    return settings


def retrying(service: Any, retries: int) -> Any:
    """Returns a copy of `service` whose SDK clients retry this many times, if it is safe to copy."""
    replacements = sdks.retrying_clients(service, retries)
    # A user's subclass may keep state on itself, which a copy would lose.
    stock = type(service).__module__.startswith("semantic_kernel.")
    return service.model_copy(update=replacements) if replacements and stock else service


def retrying_kernel(kernel: Any, retries: int) -> Any:
    services = {name: retrying(service, retries) for name, service in kernel.services.items()}
    return kernel.model_copy(update={"services": services})
