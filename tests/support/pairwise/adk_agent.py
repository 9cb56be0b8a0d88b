"""The agent on Google ADK, which only the tests in tests/adk can import."""

from google.adk import Agent
from google.adk.models import BaseLlm, LlmResponse
from google.genai import types

from tests.support.pairwise.agents import answer


class _Model(BaseLlm):
    async def generate_content_async(self, llm_request, stream=False):
        yield LlmResponse(content=types.ModelContent(answer(llm_request.contents[-1].parts[-1].text)))


agent = Agent(name="shop", model=_Model(model="scripted"))
