"""A LangChain chain, apart from the other agents because its library is slow to import."""

from langchain_core.runnables import RunnableLambda

from tests.support.pairwise.agents import answer

chain = RunnableLambda(lambda given: given["question"]) | RunnableLambda(lambda question: answer(question))
