"""The agent on pydantic-ai. It has a module of its own, since the import is slow."""

from pydantic_ai import Agent
from pydantic_ai.messages import ModelResponse, TextPart
from pydantic_ai.models.function import FunctionModel

from tests.support.pairwise.agents import answer


def _respond(messages, info):
    return ModelResponse([TextPart(answer(str(messages[-1].parts[-1].content)))])


agent = Agent(FunctionModel(_respond))
